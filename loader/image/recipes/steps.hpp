#pragma once

#include <functional>
#include <variant>

#include "loader/image/pixels/affine.hpp"
#include "loader/image/pixels/padding.hpp"

namespace loaderd {

struct CropStep {
  Box box;
};
struct ResizeStep {
  Size size;
  Filter filter;
};
struct FlipStep {
  bool horizontal;
  bool vertical;
};
struct PadStep {
  Margins margins;
  Border border;
};
struct AffineStep {
  Affine affine;
  Size size;
  Filter filter;
  Rgb fill;
  // torchvision's objects under an expanded rotation touch the top and the left, though Pillow
  // centres the pixels.
  bool expands = false;
};
// Any other change, which keeps the size and leaves a mask alone. It resets `result` and fills it.
struct EditStep {
  std::function<void(const Rows& source, Scratch<uint8_t>& working, Image& result)> apply;
};
using PixelStep = std::variant<CropStep, ResizeStep, FlipStep, PadStep, AffineStep, EditStep>;

}  // namespace loaderd
