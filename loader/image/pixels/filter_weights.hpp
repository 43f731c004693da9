#pragma once

#include <cstdint>

#include "loader/base/host_device.hpp"
#include "loader/image/pixels/geometry.hpp"

// The arithmetic of Pillow's `resize`. The order of the floating-point operations decides the last
// bit of a weight, so none may be rearranged or contracted.
namespace loaderd {

inline constexpr int kWeightBits = 22;
inline constexpr int32_t kUnitWeight = 1 << kWeightBits;
// A weighted sum starts here, so that dropping its fraction rounds it.
inline constexpr int32_t kRoundingBias = kUnitWeight / 2;

LOADERD_HOST_DEVICE inline uint8_t pixel_from_sum(int32_t biased_sum) {
  const int32_t value = biased_sum >> kWeightBits;
  return static_cast<uint8_t>(value < 0 ? 0 : value > 255 ? 255 : value);
}

// A side that keeps its length is copied whatever the filter.
LOADERD_HOST_DEVICE inline Filter filter_for_side(int source, int resized, Filter filter) {
  return source == resized ? Filter::nearest : filter;
}

// Each pass rounds to 8 bits, so their order shows. Pillow starts vertically when the picture loses
// rows, and more than twice as many as it loses columns.
LOADERD_HOST_DEVICE inline bool resizes_vertically_first(Size source, Size resized) {
  const int lost_rows = source.height - resized.height;
  return lost_rows > 0 && lost_rows > 2 * (source.width - resized.width);
}

// Source pixels for each resized one. Pillow passes the source's length as a float.
LOADERD_HOST_DEVICE inline double resize_scale(int source, int resized) {
  return static_cast<double>(static_cast<float>(source)) / resized;
}

// Yields the source pixel of each resized pixel in turn. The position is a running sum, whose
// rounding errors a product would not repeat.
class NearestWalk {
 public:
  LOADERD_HOST_DEVICE NearestWalk(int source, int resized)
      : step_(source == resized ? 1 : resize_scale(source, resized)),
        position_(step_ / 2),
        last_(source - 1) {}

  LOADERD_HOST_DEVICE int next() {
    const int index = static_cast<int>(position_);
    position_ += step_;
    return index < last_ ? index : last_;
  }

 private:
  double step_;
  double position_;
  int last_;
};

// A bilinear or bicubic filter along one side. Resized pixel `output` is a weighted sum of the
// source pixels from `first_tap(output)` up to `end_tap(output)`.
class SmoothFilter {
 public:
  LOADERD_HOST_DEVICE SmoothFilter(int source, int resized, Filter filter)
      : scale_(resize_scale(source, resized)),
        inverse_stretch_(1 / stretch()),
        support_(reach_of(filter) * stretch()),
        source_(source),
        cubic_(filter == Filter::bicubic) {}

  LOADERD_HOST_DEVICE int first_tap(int output) const {
    const int first = static_cast<int>(center(output) - support_ + kHalfPixel);
    return first > 0 ? first : 0;
  }
  LOADERD_HOST_DEVICE int end_tap(int output) const {
    const int end = static_cast<int>(center(output) + support_ + kHalfPixel);
    return end < source_ ? end : source_;
  }

  // The height of the filter's curve over source pixel `tap`.
  LOADERD_HOST_DEVICE double response(int output, int tap) const {
    const double offset = offset_of(output, tap);
    const double distance = offset < 0 ? -offset : offset;
    return cubic_ ? cubic(distance) : triangle(distance);
  }
  LOADERD_HOST_DEVICE double total_response(int output) const {
    double total = 0;
    for (int tap = first_tap(output); tap < end_tap(output); ++tap) total += response(output, tap);
    return total;
  }
  LOADERD_HOST_DEVICE static int32_t weight(double response, double total_response) {
    const double share = response / total_response;
    return static_cast<int32_t>((share < 0 ? -0.5 : 0.5) + share * kUnitWeight);
  }

 protected:
  LOADERD_HOST_DEVICE double offset_of(int output, int tap) const {
    return (tap - center(output) + kHalfPixel) * inverse_stretch_;
  }

 private:
  static constexpr double kHalfPixel = 0.5;

  LOADERD_HOST_DEVICE static double reach_of(Filter filter) {
    if (filter == Filter::lanczos) return 3;
    return filter == Filter::bicubic ? 2 : filter == Filter::box ? 0.5 : 1;
  }

  // Shrinking widens the filter, so that every source pixel counts.
  LOADERD_HOST_DEVICE double stretch() const { return scale_ < 1 ? 1 : scale_; }
  LOADERD_HOST_DEVICE double center(int output) const { return (output + kHalfPixel) * scale_; }

  LOADERD_HOST_DEVICE static double triangle(double x) { return x < 1 ? 1 - x : 0; }
  // Keys' cubic with a = -0.5.
  LOADERD_HOST_DEVICE static double cubic(double x) {
    if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
    return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
  }

  double scale_;
  double inverse_stretch_;
  double support_;
  int source_;
  bool cubic_;
};

}  // namespace loaderd
