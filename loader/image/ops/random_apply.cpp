#include "loader/image/ops/image_op.hpp"

namespace loaderd {
namespace {

class RandomApply final : public ImageOp {
 public:
  RandomApply(const Value& arguments, ImageOpBuilder& builder)
      : ops_(arguments["transforms"], builder), probability_(arguments["p"].number(0, 1)) {
    if (arguments["transforms"].one_or_many().empty())
      arguments["transforms"].reject("at least one op");
  }

  void apply(Draw& draw, Recipe& recipe) const override {
    const bool applied = draw.random.chance(probability_);
    draw.note("applied", applied);
    if (applied) ops_.run(draw, recipe);
  }

  std::optional<Size> result_size(std::optional<Size> input) const override {
    return size_after(ops_, input) == input ? input : std::nullopt;
  }
  Role role() const override { return Role::holds_ops; }

 private:
  ImageOps ops_;
  double probability_;
};

const OpRegistration registration(
    {"RandomApply",
     "Applies all of `transforms` with probability `p`, or else none.",
     {{"transforms", Takes::ops}, {"p", Takes::number, "0.5"}, kSeedParameter},
     kMakeOp<RandomApply>});

}  // namespace
}  // namespace loaderd
