#include <algorithm>
#include <cmath>

#include "loader/ops/op.hpp"
#include "rng/portable_math.hpp"

namespace loaderd {
namespace {

class RandomResizedCrop final : public Op {
 public:
  explicit RandomResizedCrop(const Value& arguments)
      : size_(read_size(arguments["size"])),
        filter_(read_filter(arguments)),
        scale_(arguments["scale"].range(0)),
        ratio_(arguments["ratio"].range(kMinRatio, 1 / kMinRatio)),
        log_ratio_(portable::log(ratio_.first), portable::log(ratio_.second)) {}

  void draw(Draw& draw) const override {
    const Box box = draw_box(draw.recipe.size(), draw.random);
    draw.note(box);
    draw.recipe.crop(box);
    draw.recipe.resize(size_, filter_);
  }

  std::optional<Size> result_size(std::optional<Size>) const override { return size_; }

 private:
  static constexpr int kAttempts = 10;
  static constexpr double kMinRatio = 1e-6;

  Box draw_box(Size image, rng::Stream& random) const {
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const double area = image.pixels() * random.uniform(scale_.first, scale_.second);
      const double ratio = portable::exp(random.uniform(log_ratio_.first, log_ratio_.second));
      const int width = round_half_even(std::sqrt(area * ratio));
      const int height = round_half_even(std::sqrt(area / ratio));
      if (width < 1 || width > image.width || height < 1 || height > image.height) continue;
      const int top = static_cast<int>(random.below(image.height - height + 1));
      const int left = static_cast<int>(random.below(image.width - width + 1));
      return {left, top, width, height};
    }
    return largest_central_box(image);
  }

  Box largest_central_box(Size image) const {
    const double ratio = static_cast<double>(image.width) / image.height;
    Size size = image;
    if (ratio < ratio_.first)
      size.height = std::max(1, round_half_even(image.width / ratio_.first));
    if (ratio > ratio_.second)
      size.width = std::max(1, round_half_even(image.height * ratio_.second));
    return {(image.width - size.width) / 2, (image.height - size.height) / 2, size.width,
            size.height};
  }

  Size size_;
  Filter filter_;
  std::pair<double, double> scale_;
  std::pair<double, double> ratio_;
  std::pair<double, double> log_ratio_;
};

const OpRegistration registration(
    {"RandomResizedCrop",
     "Crops a random area and aspect ratio, and resizes it to `size`.",
     {{"size"},
      {"scale", "[0.08, 1.0]"},
      {"ratio", "[0.75, 1.3333333333333333]"},
      {"interpolation", R"("bilinear")"},
      {"antialias", "true"},
      kSeedParameter},
     make_op<RandomResizedCrop>});

}  // namespace
}  // namespace loaderd
