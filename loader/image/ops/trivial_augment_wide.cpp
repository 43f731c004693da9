#include "loader/image/ops/augment_space.hpp"

namespace loaderd {
namespace {

class TrivialAugmentWide final : public ImageOp {
 public:
  explicit TrivialAugmentWide(const Value& arguments) : space_(arguments) {}

  void apply(Draw& draw, Recipe& recipe) const override {
    const int bin = static_cast<int>(draw.random.below(space_.bins()));
    space_.draw(draw, recipe, 1, bin,
                {.shear = 0.99,
                 .translation_x = 32,
                 .translation_y = 32,
                 .degrees = 135,
                 .enhancement = 0.99,
                 .dropped_bits = 6});
  }

  Role role() const override { return Role::warps_image_alone; }

 private:
  AugmentSpace space_;
};

const OpRegistration registration(
    {"TrivialAugmentWide",
     "Applies one random change of shape or colour, of a random magnitude.",
     {{"num_magnitude_bins", Takes::integer, "31"},
      {"interpolation", Takes::filter, R"("nearest")"},
      {"fill", Takes::numbers, "null"},
      kSeedParameter},
     kMakeOp<TrivialAugmentWide>});

}  // namespace
}  // namespace loaderd
