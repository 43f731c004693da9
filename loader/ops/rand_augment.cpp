#include "loader/ops/augment_space.hpp"

namespace loaderd {
namespace {

class RandAugment final : public Op {
 public:
  explicit RandAugment(const Value& arguments)
      : space_(arguments),
        count_(static_cast<int>(arguments["num_ops"].integer(0, kMaxOps))),
        bin_(static_cast<int>(arguments["magnitude"].integer(0, space_.bins() - 1))) {}

  void draw(Draw& draw) const override {
    constexpr double kShareOfSide = 150.0 / 331;
    const Size size = draw.recipe.size();
    space_.draw(draw, count_, bin_,
                {.shear = 0.3,
                 .translation_x = kShareOfSide * size.width,
                 .translation_y = kShareOfSide * size.height,
                 .degrees = 30,
                 .enhancement = 0.9,
                 .dropped_bits = 4});
  }

  Role role() const override { return Role::warps_image_alone; }

 private:
  static constexpr int kMaxOps = 1000;

  AugmentSpace space_;
  int count_;
  int bin_;
};

const OpRegistration registration(
    {"RandAugment",
     "Applies `num_ops` random changes of shape or colour, each of the same `magnitude`.",
     {{"num_ops", "2"},
      {"magnitude", "9"},
      {"num_magnitude_bins", "31"},
      {"interpolation", R"("nearest")"},
      {"fill", "null"},
      kSeedParameter},
     make_op<RandAugment>});

}  // namespace
}  // namespace loaderd
