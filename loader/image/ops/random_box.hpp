#pragma once

#include <cmath>

#include "loader/image/ops/image_op.hpp"
#include "rng/portable_math.hpp"

namespace loaderd {

// torchvision's boxes of a uniform share of the area and a log-uniform aspect ratio.
class RandomBox {
 public:
  using Range = std::pair<double, double>;

  RandomBox(Range scale, const Value& ratio)
      : scale_(scale),
        ratio_(ratio.range(kMinRatio, 1 / kMinRatio)),
        log_ratio_(portable::log(ratio_.first), portable::log(ratio_.second)) {}

  Range ratio() const { return ratio_; }

  // `fits(Size&)` may adjust a size, and says if it is usable. Absent if no attempt is. The
  // area is one of `parts` equal ones.
  template <class Fits>
  std::optional<Box> draw(Size image, rng::Stream& random, Fits fits, int parts = 1) const {
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const double area = image.pixels() * random.uniform(scale_.first, scale_.second) / parts;
      const double ratio = portable::exp(random.uniform(log_ratio_.first, log_ratio_.second));
      Size size{round_half_even(std::sqrt(area * ratio)), round_half_even(std::sqrt(area / ratio))};
      if (!fits(size)) continue;
      const int top = static_cast<int>(random.below(image.height - size.height + 1));
      const int left = static_cast<int>(random.below(image.width - size.width + 1));
      return Box{left, top, size.width, size.height};
    }
    return std::nullopt;
  }

 private:
  static constexpr int kAttempts = 10;
  static constexpr double kMinRatio = 1e-6;

  Range scale_;
  Range ratio_;
  Range log_ratio_;
};

}  // namespace loaderd
