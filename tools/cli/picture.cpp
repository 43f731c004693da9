#include "picture.hpp"

#include <spng.h>

#include <algorithm>
#include <memory>

#include "terminal.hpp"

namespace loaderd::cli {

Picture Picture::fitted(int side) const {
  const int64_t longer = std::max(width_, height_);
  const int64_t target = longer > side ? side : side / longer * longer;
  const auto scale = [&](int length) { return std::max<int>(1, length * target / longer); };
  Picture result(scale(width_), scale(height_));
  const auto column = [&](int64_t x) { return static_cast<int>(x * width_ / result.width_); };
  const auto row = [&](int64_t y) { return static_cast<int>(y * height_ / result.height_); };
  for (int y = 0; y < result.height_; ++y) {
    for (int x = 0; x < result.width_; ++x) {
      result.at(x, y) = average(column(x), row(y), std::max(column(x + 1), column(x) + 1),
                                std::max(row(y + 1), row(y) + 1));
    }
  }
  return result;
}

Rgb Picture::average(int left, int top, int right, int bottom) const {
  const uint64_t count = static_cast<uint64_t>(right - left) * (bottom - top);
  Rgb mean{};
  for (size_t channel = 0; channel < mean.size(); ++channel) {
    uint64_t sum = count / 2;
    for (int y = top; y < bottom; ++y) {
      for (int x = left; x < right; ++x) sum += at(x, y)[channel];
    }
    mean[channel] = sum / count;
  }
  return mean;
}

void Picture::paste(const Picture& other, int left, int top) {
  for (int y = 0; y < other.height_; ++y) {
    for (int x = 0; x < other.width_; ++x) at(left + x, top + y) = other.at(x, y);
  }
}

std::string Picture::to_png(std::string software) const {
  const std::unique_ptr<spng_ctx, void (*)(spng_ctx*)> png(spng_ctx_new(SPNG_CTX_ENCODER),
                                                           spng_ctx_free);
  const auto require = [](int error) {
    if (error != 0) fail("cannot encode the PNG: {}", spng_strerror(error));
  };
  spng_ihdr header{.width = static_cast<uint32_t>(width_),
                   .height = static_cast<uint32_t>(height_),
                   .bit_depth = 8,
                   .color_type = SPNG_COLOR_TYPE_TRUECOLOR};
  require(spng_set_option(png.get(), SPNG_ENCODE_TO_BUFFER, 1));
  require(spng_set_ihdr(png.get(), &header));
  spng_text text{
      .keyword = "Software", .type = SPNG_TEXT, .length = software.size(), .text = software.data()};
  require(spng_set_text(png.get(), &text, 1));
  require(spng_encode_image(png.get(), pixels_.data(), pixels_.size() * sizeof(Rgb), SPNG_FMT_PNG,
                            SPNG_ENCODE_FINALIZE));
  size_t size = 0;
  int error = 0;
  const std::unique_ptr<void, void (*)(void*)> bytes(spng_get_png_buffer(png.get(), &size, &error),
                                                     std::free);
  require(error);
  return {static_cast<const char*>(bytes.get()), size};
}

}  // namespace loaderd::cli
