#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace loaderd::cli {

using Rgb = std::array<uint8_t, 3>;

class Picture {
 public:
  Picture(int width, int height, Rgb fill = {})
      : width_(width), height_(height), pixels_(static_cast<size_t>(width) * height, fill) {}

  int width() const { return width_; }
  int height() const { return height_; }
  Rgb& at(int x, int y) { return pixels_[static_cast<size_t>(y) * width_ + x]; }
  Rgb at(int x, int y) const { return pixels_[static_cast<size_t>(y) * width_ + x]; }

  // Brought to at most `side` by averaging, or near it by repeating pixels a whole number of times.
  Picture fitted(int side) const;
  void paste(const Picture& other, int left, int top);
  // `software` goes into the text chunk of that name, which precedes the pixels.
  std::string to_png(std::string software) const;

 private:
  Rgb average(int left, int top, int right, int bottom) const;

  int width_;
  int height_;
  std::vector<Rgb> pixels_;
};

}  // namespace loaderd::cli
