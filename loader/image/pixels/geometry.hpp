#pragma once

#include <cstdint>

namespace loaderd {

// The most pixels in any image, stored or computed. Pillow refuses the same number.
inline constexpr int64_t kMaxPixels = 178'956'970;

struct Size {
  int width = 0;
  int height = 0;

  constexpr int64_t pixels() const { return int64_t{width} * height; }
  friend constexpr bool operator==(Size, Size) = default;
};

// How many times one aspect ratio is the other, which is 1 at the least.
constexpr double ratio_distance(double one, double other) {
  return one < other ? other / one : one / other;
}

struct Box {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;

  static constexpr Box whole(Size size) { return {0, 0, size.width, size.height}; }
  constexpr Size size() const { return {width, height}; }
  constexpr int right() const { return left + width; }
  constexpr int bottom() const { return top + height; }
  friend constexpr bool operator==(Box, Box) = default;
};

// Only a resize takes those from `lanczos` on, and only on the CPU.
enum class Filter { nearest, bilinear, bicubic, lanczos, hamming, box };

// Crop, resize, crop and flip as one step, applied in the order of the members.
struct Warp {
  Box source;  // inside the image; the filter sees nothing outside it
  Size resized;
  Filter filter = Filter::bilinear;
  Box window;  // inside `resized`; its size is the result's
  bool flip_horizontal = false;
  bool flip_vertical = false;

  static constexpr Warp identity(Size size) {
    return {.source = Box::whole(size), .resized = size, .window = Box::whole(size)};
  }
};

}  // namespace loaderd
