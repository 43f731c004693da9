#pragma once

#include "loader/image/pixels/image.hpp"

namespace loaderd {

// One coordinate of the source as a function of a point of the result. Pixels' centres are at
// halves.
struct AffineRow {
  double per_x = 0;
  double per_y = 0;
  double offset = 0;
};

struct Affine {
  AffineRow x{1, 0, 0};
  AffineRow y{0, 1, 0};

  // The transforms that torchvision hands to Pillow. Shears hold the top left corner still.
  static Affine shear_x(double slope);
  static Affine shear_y(double slope);
  // Counter-clockwise, about the centre.
  static Affine rotation(double degrees, Size size);
};

// Pillow's `transform`, to the bit. `result` has the size of `source`, and `fill` where it shows
// none of it.
void transform_affinely(const Rows& source, const Affine& affine, Filter filter, Rgb fill,
                        Scratch<uint8_t>& working, Image& result);

}  // namespace loaderd
