#include "loader/image/ops/image_op.hpp"

namespace loaderd {
namespace {

template <bool kHorizontal>
class RandomFlip final : public ImageOp {
 public:
  explicit RandomFlip(const Value& arguments) : probability_(arguments["p"].number(0, 1)) {}

  void apply(Draw& draw, Recipe& recipe) const override {
    const bool applied = draw.random.chance(probability_);
    draw.note("applied", applied);
    if (applied) recipe.flip(kHorizontal, !kHorizontal);
  }

  Role role() const override { return Role::moves_pixels; }

 private:
  double probability_;
};

const OpRegistration horizontal({"RandomHorizontalFlip",
                                 "Swaps left and right with probability `p`.",
                                 {{"p", Takes::number, "0.5"}, kSeedParameter},
                                 kMakeOp<RandomFlip<true>>});
const OpRegistration vertical({"RandomVerticalFlip",
                               "Swaps top and bottom with probability `p`.",
                               {{"p", Takes::number, "0.5"}, kSeedParameter},
                               kMakeOp<RandomFlip<false>>});

}  // namespace
}  // namespace loaderd
