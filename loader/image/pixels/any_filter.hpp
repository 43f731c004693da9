#pragma once

#include <cmath>
#include <numbers>

#include "loader/image/pixels/filter_weights.hpp"
#include "rng/portable_math.hpp"

namespace loaderd {

// Any filter but the nearest. It adds the curves that neither a device nor a vector loop computes.
class AnyFilter : public SmoothFilter {
 public:
  AnyFilter(int source, int resized, Filter filter)
      : SmoothFilter(source, resized, filter), filter_(filter) {}

  // Its callers are templates, so that the other filters pay for no virtual call.
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
  double response(int output, int tap) const {
    const double x = offset_of(output, tap);
    if (filter_ == Filter::box) return x > -0.5 && x <= 0.5 ? 1 : 0;
    if (filter_ == Filter::lanczos) return x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0;
    if (filter_ != Filter::hamming) return SmoothFilter::response(output, tap);
    if (x == 0 || std::abs(x) >= 1) return x == 0 ? 1 : 0;
    // Pillow has these two as floats.
    return sinc(x) * (0.54F + 0.46F * portable::cos(x * std::numbers::pi));
  }

 private:
  static double sinc(double x) {
    return x == 0 ? 1 : portable::sin(x * std::numbers::pi) / (x * std::numbers::pi);
  }

  Filter filter_;
};

}  // namespace loaderd
