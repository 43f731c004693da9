#include <algorithm>
#include <cfloat>

#include "loader/image/ops/image_op.hpp"

namespace loaderd {
namespace {

class RandomChoice final : public ImageOp {
 public:
  RandomChoice(const Value& arguments, ImageOpBuilder& builder) {
    for (const Value& choice : arguments["transforms"].list())
      choices_.emplace_back(choice, builder);
    if (choices_.empty()) arguments["transforms"].reject("at least one op");
    const Value weights = arguments["p"];
    if (!weights.is_null() && weights.list().size() != choices_.size()) {
      weights.reject(formatted("one weight for each of the {} transforms", choices_.size()));
    }
    double total = 0;
    for (size_t choice = 0; choice < choices_.size(); ++choice) {
      total += weights.is_null() ? 1 : weights.list()[choice].number(0, FLT_MAX);
      running_totals_.push_back(total);
    }
    if (total < DBL_MIN) weights.reject("weights that are not all zero");
  }

  void apply(Draw& draw, Recipe& recipe) const override {
    const double point = draw.random.uniform(0, running_totals_.back());
    const size_t choice =
        std::upper_bound(running_totals_.begin(), running_totals_.end() - 1, point) -
        running_totals_.begin();
    draw.note("choice", choice);
    choices_[choice].run(draw, recipe);
  }

  std::optional<Size> result_size(std::optional<Size> input) const override {
    const std::optional<Size> size = size_after(choices_.front(), input);
    const auto agrees = [&](const ImageOps& choice) { return size_after(choice, input) == size; };
    return std::all_of(choices_.begin() + 1, choices_.end(), agrees) ? size : std::nullopt;
  }
  Role role() const override { return Role::holds_ops; }

 private:
  std::vector<ImageOps> choices_;
  std::vector<double> running_totals_;
};

const OpRegistration registration(
    {"RandomChoice",
     "Applies one of `transforms`, each an op or a list of ops, chosen with the weights `p`.",
     {{"transforms", Takes::ops}, {"p", Takes::numbers, "null"}, kSeedParameter},
     kMakeOp<RandomChoice>});

}  // namespace
}  // namespace loaderd
