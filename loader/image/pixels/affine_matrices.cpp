// Many sample points lie on a pixel's edge, where the last bit of a matrix decides. So these keep
// the detours that the numbers take in Python.

#include <algorithm>
#include <charconv>
#include <climits>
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

Affine Affine::rotation(double degrees, Size size, std::optional<Point> center) {
  const double remainder = std::fmod(degrees, 360);
  const double angle = -to_radians(remainder < 0 ? remainder + 360 : remainder);
  const double cosine = round_to_15_decimals(portable::cos(angle));
  const double sine = round_to_15_decimals(portable::sin(angle));
  const auto [x, y] = center.value_or(Point{size.width / 2.0, size.height / 2.0});
  return {{cosine, sine, cosine * -x + sine * -y + x}, {-sine, cosine, sine * x + cosine * -y + y}};
}

Affine Affine::of(const Pose& pose, Point center) {
  const double angle = to_radians(pose.angle);
  const double shear_y = to_radians(pose.shear.y);
  const double slope = portable::tan(to_radians(pose.shear.x));
  const double cosine = portable::cos(angle - shear_y) / portable::cos(shear_y);
  const double sine = portable::sin(angle - shear_y) / portable::cos(shear_y);
  const auto row = [&](double per_x, double per_y, double own_center) {
    AffineRow made{per_x / pose.scale, per_y / pose.scale};
    made.offset = own_center - made.per_x * (center.x + pose.shift.x) -
                  made.per_y * (center.y + pose.shift.y);
    return made;
  };
  return {row(portable::cos(angle) - sine * slope, cosine * slope + portable::sin(angle), center.x),
          row(-sine, cosine, center.y)};
}

// Heckbert's map from a square to any four points, scaled and inverted.
Affine Affine::perspective(Size size, const std::array<Point, 4>& corners) {
  const auto& [first, right, far, below] = corners;
  const auto cross = [](Point one, Point other) { return one.x * other.y - one.y * other.x; };
  const Point up{right.x - far.x, right.y - far.y};
  const Point back{below.x - far.x, below.y - far.y};
  const Point skew{first.x - right.x + far.x - below.x, first.y - right.y + far.y - below.y};
  const double tilt_x = cross(skew, back) / cross(up, back);
  const double tilt_y = cross(up, skew) / cross(up, back);
  const auto row = [&](double start, double across, double down) {
    return AffineRow{(across * (1 + tilt_x) - start) / (size.width - 1),
                     (down * (1 + tilt_y) - start) / (size.height - 1), start};
  };
  Affine result =
      Affine{row(first.x, right.x, below.x), row(first.y, right.y, below.y), row(1, 1, 1)}
          .inverse();
  const double unit = result.divisor.offset;
  for (AffineRow* each : {&result.x, &result.y, &result.divisor}) {
    for (double* value : {&each->per_x, &each->per_y, &each->offset}) {
      *value = static_cast<float>(*value / unit);
    }
  }
  return result;
}

Point Affine::at(Point place) const {
  const double scale = divisor.at(place.x, place.y);
  return {x.at(place.x, place.y) / scale, y.at(place.x, place.y) / scale};
}

// The adjugate, which differs from the inverse by a factor that `at` divides out.
Affine Affine::inverse() const {
  const auto cross = [](const AffineRow& one, const AffineRow& other) {
    return std::array{one.per_y * other.offset - one.offset * other.per_y,
                      one.offset * other.per_x - one.per_x * other.offset,
                      one.per_x * other.per_y - one.per_y * other.per_x};
  };
  const std::array columns{cross(y, divisor), cross(divisor, x), cross(x, y)};
  const auto row = [&](int at) {
    return AffineRow{columns[0][at], columns[1][at], columns[2][at]};
  };
  return {row(0), row(1), row(2)};
}

Size Affine::expand(Size size) {
  const auto span = [&](const AffineRow& row) {
    const auto [low, high] = std::minmax({row.at(0, 0), row.at(size.width, 0),
                                          row.at(size.width, size.height), row.at(0, size.height)});
    return static_cast<int>(std::min<double>(std::ceil(high) - std::floor(low), INT_MAX));
  };
  const bool is_quarter_turn = x.per_x == 0;
  const Size expanded = is_quarter_turn ? Size{size.height, size.width} : Size{span(x), span(y)};
  const Point corner =
      at({(size.width - expanded.width) / 2.0, (size.height - expanded.height) / 2.0});
  x.offset = corner.x;
  y.offset = corner.y;
  return expanded;
}

}  // namespace loaderd
