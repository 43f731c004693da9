#include <algorithm>
#include <climits>

#include "loader/image/ops/image_op.hpp"

namespace loaderd {
namespace {

class RandomShortestSize final : public ImageOp {
 public:
  explicit RandomShortestSize(const Value& arguments) : filter_(read_filter(arguments)) {
    for (const Value& side : arguments["min_size"].one_or_many())
      shorter_sides_.push_back(side.integer(1, kMaxSide));
    if (shorter_sides_.empty()) arguments["min_size"].reject("at least one number");
    if (!arguments["max_size"].is_null()) longest_ = arguments["max_size"].integer(1, kMaxSide);
  }

  void apply(Draw& draw, Recipe& recipe) const override {
    const Size image = recipe.size();
    double scale = shorter_sides_[draw.random.below(shorter_sides_.size())] /
                   std::min(image.width, image.height);
    if (longest_) scale = std::min(scale, *longest_ / std::max(image.width, image.height));
    const auto scaled = [&](int side) {
      return static_cast<int>(std::min<double>(side * scale, INT_MAX));
    };
    const Size size{scaled(image.width), scaled(image.height)};
    draw.note("height", size.height);
    draw.note("width", size.width);
    recipe.resize(size, filter_);
  }

  std::optional<Size> result_size(std::optional<Size>) const override { return std::nullopt; }

 private:
  Filter filter_;
  std::vector<double> shorter_sides_;
  std::optional<double> longest_;
};

const OpRegistration registration(
    {"RandomShortestSize",
     "Resizes the shorter side to one of `min_size`, with the longer at most `max_size`.",
     {{"min_size", Takes::integers},
      {"max_size", Takes::integer, "null"},
      kFilterParameter,
      kAntialiasParameter,
      kSeedParameter},
     kMakeOp<RandomShortestSize>});

}  // namespace
}  // namespace loaderd
