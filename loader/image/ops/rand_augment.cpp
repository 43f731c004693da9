#include "loader/image/ops/augment_space.hpp"

namespace loaderd {
namespace {

class RandAugment final : public ImageOp {
 public:
  explicit RandAugment(const Value& arguments)
      : space_(arguments),
        count_(static_cast<int>(arguments["num_ops"].integer(0, kMaxOps))),
        bin_(static_cast<int>(arguments["magnitude"].integer(0, space_.bins() - 1))) {}

  void apply(Draw& draw, Recipe& recipe) const override {
    space_.draw(draw, recipe, count_, bin_, AugmentSpace::Limits::usual(recipe.size()));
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
     {{"num_ops", Takes::integer, "2"},
      {"magnitude", Takes::integer, "9"},
      {"num_magnitude_bins", Takes::integer, "31"},
      {"interpolation", Takes::filter, R"("nearest")"},
      {"fill", Takes::numbers, "null"},
      kSeedParameter},
     kMakeOp<RandAugment>});

}  // namespace
}  // namespace loaderd
