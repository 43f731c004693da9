#pragma once

#include "loader/image/pixels/image.hpp"

// Each resets `result` to the size of `source`.
namespace loaderd {

inline constexpr int kMaxBlurRadius = 100;

// Pillow's ImageFilter.GaussianBlur, to the bit: three box blurs each way.
void blur_as_pillow(const Rows& source, float radius, Scratch<uint8_t>& working, Image& result);

// torchvision's gaussian_blur, whose edges are mirrored. The sides of `kernel` are odd.
void blur_with_kernel(const Rows& source, Size kernel, double sigma, Image& result);

}  // namespace loaderd
