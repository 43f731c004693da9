#include "picture.hpp"

#include <spng.h>
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb/stb_easy_font.h>
#pragma GCC diagnostic pop

#include <algorithm>
#include <memory>
#include <span>

#include "terminal.hpp"

namespace loaderd::cli {

Picture Picture::fitted(int side) const {
  const int64_t longer = std::max(width_, height_);
  const auto scale = [&](int length) { return std::max<int>(1, int64_t{length} * side / longer); };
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

void Picture::write(std::string_view text, int left, int top, int width) {
  constexpr Rgb kInk{230, 230, 230};
  constexpr size_t kMaxQuadsPerLetter = 32;
  std::string shown;
  for (const uint8_t byte : text.substr(0, width)) {
    const bool continues_letter = (byte & 0xC0) == 0x80;
    if (!continues_letter) shown += byte >= ' ' && byte <= '~' ? static_cast<char>(byte) : '?';
  }
  while (stb_easy_font_width(shown.data()) >= width) shown.pop_back();
  struct Corner {
    float x, y, z;
    uint32_t color;
  };
  std::vector<std::array<Corner, 4>> quads(shown.size() * kMaxQuadsPerLetter);
  quads.resize(stb_easy_font_print(left, top, shown.data(), nullptr, quads.data(),
                                   std::span(quads).size_bytes()));
  for (const auto& [first, right, last, below] : quads) {
    for (int y = first.y; y < std::min<int>(last.y, height_); ++y) {
      for (int x = first.x; x < std::min<int>(last.x, width_); ++x) at(x, y) = kInk;
    }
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
