#include <algorithm>
#include <cfloat>

#include "loader/image/ops/image_op.hpp"
#include "loader/image/pixels/color.hpp"

namespace loaderd {
namespace {

using Range = std::pair<double, double>;

// The first three are also values of Quality.
constexpr std::array kChanges{"brightness", "contrast", "saturation", "hue"};
constexpr int kHue = 3;

// Absent if it allows no change.
std::optional<Range> read_range(const Value& given, bool is_hue) {
  if (given.is_null()) return std::nullopt;
  const double unchanged = is_hue ? 0 : 1;
  const double least = is_hue ? -0.5 : 0;
  const double most = is_hue ? 0.5 : FLT_MAX;
  const auto around = [&](double reach) {
    return Range(std::max(least, unchanged - reach), unchanged + reach);
  };
  const Range range = given.is_list() ? given.range(least, most) : around(given.number(0, most));
  return range == Range(unchanged, unchanged) ? std::nullopt : std::optional(range);
}

class ColorJitter final : public ImageOp {
 public:
  explicit ColorJitter(const Value& arguments) {
    for (size_t change = 0; change < kChanges.size(); ++change) {
      ranges_[change] = read_range(arguments[kChanges[change]], change == kHue);
    }
  }

  void apply(Draw& draw, Recipe& recipe) const override {
    std::array order{0, 1, 2, 3};
    for (size_t last = order.size() - 1; last > 0; --last)
      std::swap(order[last], order[draw.random.below(last + 1)]);
    std::vector<const char*> applied;
    for (const int change : order) {
      // Drawn even if unused, so that turning one change on leaves the others as they were.
      const Range range = ranges_[change].value_or(Range());
      const auto factor = static_cast<float>(draw.random.uniform(range.first, range.second));
      if (!ranges_[change]) continue;
      applied.push_back(kChanges[change]);
      draw.note(kChanges[change], double{factor});
      if (change == kHue) {
        recipe.edit(shift_hue, static_cast<int>(factor * 255.0));
      } else {
        recipe.edit(enhance, static_cast<Quality>(change), factor);
      }
    }
    draw.note("order", applied);
  }

 private:
  std::array<std::optional<Range>, kChanges.size()> ranges_;
};

const OpRegistration registration(
    {"ColorJitter",
     "Changes brightness, contrast, saturation and hue by random amounts, in a random order.",
     {{"brightness", Takes::numbers, "null"},
      {"contrast", Takes::numbers, "null"},
      {"saturation", Takes::numbers, "null"},
      {"hue", Takes::numbers, "null"},
      kSeedParameter},
     kMakeOp<ColorJitter>});

}  // namespace
}  // namespace loaderd
