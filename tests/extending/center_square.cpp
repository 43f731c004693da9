#include <algorithm>

#include "loader/image/ops/image_op.hpp"

namespace loaderd {
namespace {

class CenterSquare final : public ImageOp {
 public:
  explicit CenterSquare(const Value& arguments) : probability_(arguments["p"].number(0, 1)) {}

  void apply(Draw& draw, Recipe& recipe) const override {
    const bool applied = draw.random.chance(probability_);
    draw.note("applied", applied);
    if (!applied) return;
    const auto [width, height] = recipe.size();
    const int side = std::min(width, height);
    recipe.crop({(width - side) / 2, (height - side) / 2, side, side});
  }

  std::optional<Size> result_size(std::optional<Size>) const override { return std::nullopt; }

 private:
  double probability_;
};

const OpRegistration registration({"CenterSquare",
                                   "Keeps the largest square in the middle, with probability `p`.",
                                   {{"p", Takes::number, "0.5"}, kSeedParameter},
                                   kMakeOp<CenterSquare>});

}  // namespace
}  // namespace loaderd
