#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace loaderd::cli {

using Rgb = std::array<uint8_t, 3>;

inline constexpr int kLineHeight = 12;

class Picture {
 public:
  Picture(int width, int height, Rgb fill = {})
      : width_(width), height_(height), pixels_(static_cast<size_t>(width) * height, fill) {}

  int width() const { return width_; }
  int height() const { return height_; }
  Rgb& at(int x, int y) { return pixels_[static_cast<size_t>(y) * width_ + x]; }
  Rgb at(int x, int y) const { return pixels_[static_cast<size_t>(y) * width_ + x]; }

  // With its longer side brought to `side`, by averaging pixels or by repeating them.
  Picture fitted(int side) const;
  void paste(const Picture& other, int left, int top);
  // One line in light grey, kLineHeight high, cut short to fit `width`. The font has only ASCII.
  void write(std::string_view text, int left, int top, int width);
  // `software` goes into the text chunk of that name, which precedes the pixels.
  std::string to_png(std::string software) const;

 private:
  Rgb average(int left, int top, int right, int bottom) const;

  int width_;
  int height_;
  std::vector<Rgb> pixels_;
};

}  // namespace loaderd::cli
