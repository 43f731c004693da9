// Many sample points lie on a pixel's edge, where the last bit of a matrix decides. So these keep
// the detours that the numbers take in Python.

#include <charconv>
#include <cmath>
#include <numbers>

#include "loader/image/pixels/affine.hpp"
#include "rng/portable_math.hpp"

namespace loaderd {
namespace {

double to_radians(double degrees) { return degrees * (std::numbers::pi / 180); }
double through_degrees(double radians) { return to_radians(radians * (180 / std::numbers::pi)); }

double round_to_15_decimals(double value) {
  std::array<char, 32> text{};
  const char* end =
      std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, 15).ptr;
  std::from_chars(text.begin(), end, value);
  return value;
}

}  // namespace

Affine Affine::shear_x(double slope) {
  return {.x = {1, portable::tan(through_degrees(portable::atan(slope))), 0}};
}

Affine Affine::shear_y(double slope) {
  const double angle = through_degrees(portable::atan(slope));
  return {.y = {portable::sin(angle) / portable::cos(angle), 1, 0}};
}

Affine Affine::rotation(double degrees, Size size) {
  const double angle = -to_radians(degrees < 0 ? degrees + 360 : degrees);
  const double cosine = round_to_15_decimals(portable::cos(angle));
  const double sine = round_to_15_decimals(portable::sin(angle));
  const double x = size.width / 2.0;
  const double y = size.height / 2.0;
  return {{cosine, sine, cosine * -x + sine * -y + x}, {-sine, cosine, sine * x + cosine * -y + y}};
}

}  // namespace loaderd
