#include <algorithm>
#include <cmath>

#include "loader/image/ops/image_op.hpp"
#include "rng/distributions.hpp"

namespace loaderd {
namespace {

// A box about a random pixel, of the area that `weight` leaves to the other image unless an edge
// cuts it short.
Mixing cut_box(Size image, double weight, rng::Stream& random) {
  const int x = static_cast<int>(random.below(image.width));
  const int y = static_cast<int>(random.below(image.height));
  const double reach = std::sqrt(1 - weight) / 2;
  const int across = static_cast<int>(reach * image.width);
  const int down = static_cast<int>(reach * image.height);
  const int left = std::max(0, x - across);
  const int top = std::max(0, y - down);
  const Box box{left, top, std::min(image.width, x + across) - left,
                std::min(image.height, y + down) - top};
  return {1 - static_cast<double>(box.size().pixels()) / image.pixels(), box};
}

template <bool kCuts>
class MixOp final : public ImageOp {
 public:
  MixOp(const Value& arguments, ImageOpBuilder& builder)
      : alpha_(arguments["alpha"].number(kMinAlpha, 1 / kMinAlpha)) {
    BatchNeeds& needs = builder.batch_needs();
    needs.floats |= !kCuts;
    if (const Value classes = arguments["num_classes"]; !classes.is_null()) {
      const int64_t count = classes.integer(1, INT32_MAX);
      if (needs.classes.value_or(count) != count)
        classes.reject(formatted("{}, as in the op before", *needs.classes));
      needs.classes = count;
    }
  }

  void apply(Draw& draw, Recipe& recipe) const override {
    const double weight = static_cast<float>(rng::symmetric_beta(draw.random, alpha_));
    recipe.mix(kCuts ? cut_box(recipe.size(), weight, draw.random) : Mixing{weight});
  }

  Role role() const override { return Role::mixes_batch; }

 private:
  static constexpr double kMinAlpha = 1e-6;

  double alpha_;
};

const Parameters kParameters{
    {"alpha", Takes::number, "1.0"}, {"num_classes", Takes::integer, "null"}, kSeedParameter};

const OpRegistration mix_up(
    {"MixUp", "For `batch_transform`: blends each image and label with the one before it.",
     kParameters, kMakeOp<MixOp<false>>});
const OpRegistration cut_mix(
    {"CutMix", "For `batch_transform`: pastes in a box of the image before, and blends the labels.",
     kParameters, kMakeOp<MixOp<true>>});

}  // namespace
}  // namespace loaderd
