#include "loader/pixels/warper.hpp"

#include "loader/pixels/plain.hpp"

namespace loaderd {

Box Warper::begin(const Warp& warp, const TensorFormat& format, void* tensor) {
  warp_ = warp;
  format_ = &format;
  tensor_ = tensor;
  result_ = nullptr;
  source_.reset(warp.source.size());
  rows_left_ = warp.source.height;
  return warp.source;
}

Box Warper::begin(const Warp& warp, Image& result) {
  static const TensorFormat bytes;
  const Box needed = begin(warp, bytes, nullptr);
  result_ = &result;
  return needed;
}

void Warper::write(const Rows& band) {
  source_.write(band);
  rows_left_ -= band.size.height;
  if (rows_left_ > 0) return;
  Image resized;
  plain::resize(source_.rows(), warp_.resized, warp_.filter, resized);
  plain::flip(resized.rows().crop(warp_.window), warp_.flip_horizontal, warp_.flip_vertical,
              result_ ? *result_ : source_);
  if (!result_) plain::store(source_.rows(), *format_, tensor_);
}

}  // namespace loaderd
