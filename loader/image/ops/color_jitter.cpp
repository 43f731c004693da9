#include <algorithm>
#include <cfloat>

#include "loader/image/ops/image_op.hpp"
#include "loader/image/pixels/color.hpp"
#include "rng/distributions.hpp"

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

void add_change(const Draw& draw, int change, float factor, Recipe& recipe) {
  draw.note(kChanges[change], double{factor});
  if (change == kHue) {
    recipe.edit(shift_hue, static_cast<int>(factor * 255.0));
  } else {
    recipe.edit(enhance, static_cast<Quality>(change), factor);
  }
}

void shuffle_channels(Draw& draw, Recipe& recipe) {
  const std::array order = rng::random_order<kChannels>(draw.random);
  draw.note("permutation", std::vector(order.begin(), order.end()));
  recipe.edit(permute_channels, order);
}

class RandomChannelPermutation final : public ImageOp {
 public:
  explicit RandomChannelPermutation(const Value&) {}
  void apply(Draw& draw, Recipe& recipe) const override { shuffle_channels(draw, recipe); }
};

class RandomPhotometricDistort final : public ImageOp {
 public:
  explicit RandomPhotometricDistort(const Value& arguments)
      : probability_(arguments["p"].number(0, 1)) {
    for (size_t change = 0; change < kChanges.size(); ++change) {
      const Value given = arguments[kChanges[change]];
      ranges_[change] = change == kHue ? given.range(-0.5, 0.5) : given.range(0, FLT_MAX);
    }
  }

  void apply(Draw& draw, Recipe& recipe) const override {
    const bool contrast_before = draw.random.chance(0.5);
    draw.note("contrast_before", contrast_before);
    for (const int change : contrast_before ? std::array{0, 1, 2, 3} : std::array{0, 2, 3, 1}) {
      const auto [least, most] = ranges_[change];
      const auto factor = static_cast<float>(draw.random.uniform(least, most));
      if (draw.random.chance(probability_)) add_change(draw, change, factor, recipe);
    }
    if (draw.random.chance(probability_)) shuffle_channels(draw, recipe);
  }

 private:
  double probability_;
  std::array<Range, kChanges.size()> ranges_;
};

class ColorJitter final : public ImageOp {
 public:
  explicit ColorJitter(const Value& arguments) {
    for (size_t change = 0; change < kChanges.size(); ++change) {
      ranges_[change] = read_range(arguments[kChanges[change]], change == kHue);
    }
  }

  void apply(Draw& draw, Recipe& recipe) const override {
    const std::array order = rng::random_order<kChanges.size()>(draw.random);
    std::vector<const char*> applied;
    for (const int change : order) {
      // Drawn even if unused, so that turning one change on leaves the others as they were.
      const Range range = ranges_[change].value_or(Range());
      const auto factor = static_cast<float>(draw.random.uniform(range.first, range.second));
      if (!ranges_[change]) continue;
      applied.push_back(kChanges[change]);
      add_change(draw, change, factor, recipe);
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
const OpRegistration distortion({"RandomPhotometricDistort",
                                 "Changes brightness, contrast, saturation, hue and the channels' "
                                 "order, each with probability `p`.",
                                 {{"brightness", Takes::numbers, "[0.875, 1.125]"},
                                  {"contrast", Takes::numbers, "[0.5, 1.5]"},
                                  {"saturation", Takes::numbers, "[0.5, 1.5]"},
                                  {"hue", Takes::numbers, "[-0.05, 0.05]"},
                                  {"p", Takes::number, "0.5"},
                                  kSeedParameter},
                                 kMakeOp<RandomPhotometricDistort>});
const OpRegistration permutation({"RandomChannelPermutation",
                                  "Puts the channels in a random order.",
                                  {kSeedParameter},
                                  kMakeOp<RandomChannelPermutation>});

}  // namespace
}  // namespace loaderd
