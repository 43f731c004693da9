#pragma once

#include <optional>

#include "loader/image/pixels/image.hpp"

namespace loaderd {

// Pixels' centres are at halves.
struct Point {
  double x = 0;
  double y = 0;
};

struct AffineRow {
  double per_x = 0;
  double per_y = 0;
  double offset = 0;

  double at(double x, double y) const { return per_x * x + per_y * y + offset; }
  friend bool operator==(const AffineRow&, const AffineRow&) = default;
};

// torchvision's parameters, with angles in degrees.
struct Pose {
  double angle = 0;
  Point shift;
  double scale = 1;
  Point shear;
};

// Gives the place in the source for each place in the result.
struct Affine {
  AffineRow x{1, 0, 0};
  AffineRow y{0, 1, 0};
  AffineRow divisor{0, 0, 1};  // of both, for a perspective

  // The transforms that torchvision hands to Pillow. Shears hold the top left corner still.
  static Affine shear_x(double slope);
  static Affine shear_y(double slope);
  // Counter-clockwise, about `center` or else the middle.
  static Affine rotation(double degrees, Size size, std::optional<Point> center = {});
  static Affine of(const Pose& pose, Point center);
  // Brings the corners of an image of `size`, clockwise from the top left, to these places.
  static Affine perspective(Size size, const std::array<Point, 4>& corners);

  bool has_perspective() const { return divisor != AffineRow{0, 0, 1}; }
  Point at(Point place) const;
  Affine inverse() const;
  // Makes a rotation show all of an image of `size`, and returns the size that that takes.
  Size expand(Size size);
};

// Pillow's `transform`, to the bit. `result` gets `size`, and `fill` where it shows none of
// `source`.
void transform_affinely(const Rows& source, const Affine& affine, Size size, Filter filter,
                        Rgb fill, Scratch<uint8_t>& working, Image& result);

}  // namespace loaderd
