#include "loader/ops/augment_space.hpp"

namespace loaderd {
namespace {

class TrivialAugmentWide final : public Op {
 public:
  explicit TrivialAugmentWide(const Value& arguments) : space_(arguments) {}

  void draw(Draw& draw) const override {
    const int bin = static_cast<int>(draw.random.below(space_.bins()));
    space_.draw(draw, 1, bin,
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
     {{"num_magnitude_bins", "31"},
      {"interpolation", R"("nearest")"},
      {"fill", "null"},
      kSeedParameter},
     make_op<TrivialAugmentWide>});

}  // namespace
}  // namespace loaderd
