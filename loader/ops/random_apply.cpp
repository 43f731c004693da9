#include "loader/ops/op_builder.hpp"

namespace loaderd {
namespace {

class RandomApply final : public Op {
 public:
  RandomApply(const Value& arguments, OpBuilder& builder)
      : ops_(builder.build(arguments["transforms"])), probability_(arguments["p"].number(0, 1)) {
    if (arguments["transforms"].one_or_many().empty())
      arguments["transforms"].reject("at least one op");
  }

  void draw(Draw& draw) const override {
    const bool applied = draw.random.chance(probability_);
    draw.note("applied", applied);
    if (applied) ops_.draw(draw);
  }

  std::optional<Size> result_size(std::optional<Size> input) const override {
    return ops_.result_size(input) == input ? input : std::nullopt;
  }
  Role role() const override { return Role::holds_ops; }

 private:
  OpList ops_;
  double probability_;
};

const OpRegistration registration(
    {"RandomApply",
     "Applies all of `transforms` with probability `p`, or else none.",
     {{"transforms"}, {"p", "0.5"}, kSeedParameter},
     make_op<RandomApply>});

}  // namespace
}  // namespace loaderd
