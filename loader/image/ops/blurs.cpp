#include "loader/image/ops/image_op.hpp"
#include "loader/image/pixels/blur.hpp"

namespace loaderd {
namespace {

std::pair<double, double> read_spread(const Value& given, double least) {
  if (given.one_or_many().size() != 1) return given.range(least, kMaxBlurRadius);
  const double only = given.one_or_many().front().number(least, kMaxBlurRadius);
  return {only, only};
}

class GaussianBlur final : public ImageOp {
 public:
  explicit GaussianBlur(const Value& arguments)
      : kernel_(read_size(arguments["kernel_size"])),
        sigma_(read_spread(arguments["sigma"], 1e-6)) {
    if (kernel_.width % 2 == 0 || kernel_.height % 2 == 0) arguments["kernel_size"].reject("odd");
    // torchvision has the width first, here alone.
    std::swap(kernel_.width, kernel_.height);
  }

  void apply(Draw& draw, Recipe& recipe) const override {
    const double sigma = static_cast<float>(draw.random.uniform(sigma_.first, sigma_.second));
    draw.note("sigma", sigma);
    recipe.edit(blur_with_kernel, kernel_, sigma);
  }

 private:
  Size kernel_;
  std::pair<double, double> sigma_;
};

class PillowBlur final : public ImageOp {
 public:
  explicit PillowBlur(const Value& arguments)
      : radius_(read_spread(arguments["radius"], 0)), probability_(arguments["p"].number(0, 1)) {}

  void apply(Draw& draw, Recipe& recipe) const override {
    const bool applied = draw.random.chance(probability_);
    draw.note("applied", applied);
    if (!applied) return;
    const auto radius = static_cast<float>(draw.random.uniform(radius_.first, radius_.second));
    draw.note("radius", double{radius});
    recipe.edit(blur_as_pillow, radius);
  }

 private:
  std::pair<double, double> radius_;
  double probability_;
};

const OpRegistration with_kernel(
    {"GaussianBlur",
     "Blurs with a kernel of `kernel_size` and a random `sigma`.",
     {{"kernel_size", Takes::integers}, {"sigma", Takes::numbers, "[0.1, 2.0]"}, kSeedParameter},
     kMakeOp<GaussianBlur>});
const OpRegistration as_pillow(
    {"PillowBlur",
     "With probability `p`, applies Pillow's GaussianBlur of a random `radius`.",
     {{"radius", Takes::numbers, "[0.1, 2.0]"}, {"p", Takes::number, "1.0"}, kSeedParameter},
     kMakeOp<PillowBlur>});

}  // namespace
}  // namespace loaderd
