#include "loader/ops/op.hpp"

namespace loaderd {
namespace {

template <bool kHorizontal>
class RandomFlip final : public Op {
 public:
  explicit RandomFlip(const Value& arguments) : probability_(arguments["p"].number(0, 1)) {}

  void draw(Draw& draw) const override {
    const bool applied = draw.random.chance(probability_);
    draw.note("applied", applied);
    if (applied) draw.recipe.flip(kHorizontal, !kHorizontal);
  }

  Role role() const override { return Role::moves_pixels; }

 private:
  double probability_;
};

const OpRegistration horizontal({"RandomHorizontalFlip",
                                 "Swaps left and right with probability `p`.",
                                 {{"p", "0.5"}, kSeedParameter},
                                 make_op<RandomFlip<true>>});
const OpRegistration vertical({"RandomVerticalFlip",
                               "Swaps top and bottom with probability `p`.",
                               {{"p", "0.5"}, kSeedParameter},
                               make_op<RandomFlip<false>>});

}  // namespace
}  // namespace loaderd
