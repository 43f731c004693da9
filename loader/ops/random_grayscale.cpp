#include "loader/ops/op.hpp"
#include "loader/pixels/color.hpp"

namespace loaderd {
namespace {

class RandomGrayscale final : public Op {
 public:
  explicit RandomGrayscale(const Value& arguments) : probability_(arguments["p"].number(0, 1)) {}

  void draw(Draw& draw) const override {
    const bool applied = draw.random.chance(probability_);
    draw.note("applied", applied);
    if (applied) draw.recipe.edit(enhance, Quality::saturation, 0.0F);
  }

 private:
  double probability_;
};

const OpRegistration registration({"RandomGrayscale",
                                   "Turns all three channels to grey with probability `p`.",
                                   {{"p", "0.1"}, kSeedParameter},
                                   make_op<RandomGrayscale>});

}  // namespace
}  // namespace loaderd
