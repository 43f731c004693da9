#pragma once

#include "loader/pixels/image.hpp"
#include "loader/pixels/tensor_format.hpp"

namespace loaderd {

// The fused, vectorised path: takes source rows as a decoder makes them and writes the finished
// result. One per worker, so that its buffers are reused.
class Warper final : public RowSink {
 public:
  // Each returns the part of the image that the result depends on. `write` must then be given
  // exactly that part, and the result is complete, and visible to other processes, after its last
  // row.
  Box begin(const Warp& warp, const TensorFormat& format, void* tensor);
  Box begin(const Warp& warp, Image& result);

  void write(const Rows& band) override;

 private:
  Warp warp_;
  const TensorFormat* format_ = nullptr;
  void* tensor_ = nullptr;
  Image* result_ = nullptr;
  Image source_;
  int rows_left_ = 0;
};

}  // namespace loaderd
