#include "loader/image/ops/image_op.hpp"
#include "loader/image/pixels/color.hpp"

namespace loaderd {
namespace {

class RandomGrayscale final : public ImageOp {
 public:
  explicit RandomGrayscale(const Value& arguments) : probability_(arguments["p"].number(0, 1)) {}

  void apply(Draw& draw, Recipe& recipe) const override {
    const bool applied = draw.random.chance(probability_);
    draw.note("applied", applied);
    if (applied) recipe.edit(enhance, Quality::saturation, 0.0F);
  }

 private:
  double probability_;
};

const OpRegistration registration({"RandomGrayscale",
                                   "Turns all three channels to grey with probability `p`.",
                                   {{"p", Takes::number, "0.1"}, kSeedParameter},
                                   kMakeOp<RandomGrayscale>});

}  // namespace
}  // namespace loaderd
