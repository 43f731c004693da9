#pragma once

#include "loader/image/pixels/image.hpp"

// The functions of Pillow's ImageOps that map each channel through a table. Each resets `result` to
// the size of `source`.
namespace loaderd {

void posterize(const Rows& source, int bits, Image& result);
void solarize(const Rows& source, double threshold, Image& result);
// timm's: adds `amount` to the levels in the darker half.
void solarize_add(const Rows& source, int amount, Image& result);
void invert(const Rows& source, Image& result);
// torchvision's for tensors, which rounds in another way.
void autocontrast_in_floats(const Rows& source, Image& result);
void autocontrast(const Rows& source, Image& result);
void equalize(const Rows& source, Image& result);

}  // namespace loaderd
