#include <algorithm>

#include "loader/image/ops/image_op.hpp"
#include "loader/image/ops/random_box.hpp"
#include "rng/distributions.hpp"

namespace loaderd {
namespace {

void fill_box(const Rows& source, Box box, Rgb fill, Image& result) {
  result.reset(source.size);
  result.write(source);
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int y = box.top; y < box.bottom(); ++y)
      std::fill_n(result.row(channel, y) + box.left, box.width, fill[channel]);
  }
}

class RandomErasing final : public ImageOp {
 public:
  RandomErasing(const Value& arguments, const ImageOpBuilder& builder)
      : probability_(arguments["p"].number(0, 1)),
        boxes_(arguments["scale"].range(0, 1), arguments["ratio"]) {
    const std::vector<Value> counts = arguments["count"].one_or_many();
    if (counts.empty() || counts.size() > 2) arguments["count"].reject("one number or two");
    fewest_ = static_cast<int>(counts.front().integer(1, kMaxBoxes));
    most_ = static_cast<int>(counts.back().integer(fewest_, kMaxBoxes));
    const Value value = arguments["value"];
    if (!builder.follows_normalize()) {
      if (value.is_text()) value.reject("a colour from 0 to 255 unless the op follows Normalize");
      fill_ = read_fill(value);
    } else if (value.is_text()) {
      noise_ = value.choice({"random", "random_color"}) == 0 ? Noise::by_pixel : Noise::by_box;
    } else {
      value_ = read_channels(value);
    }
  }

  void apply(Draw& draw, Recipe& recipe) const override {
    if (!draw.random.chance(probability_)) return draw.note("applied", false);
    if (most_ == 1) return erase_one(draw, 1, recipe);
    const int count = fewest_ + static_cast<int>(draw.random.below(most_ - fewest_ + 1));
    std::vector<Report> boxes;
    for (int box = 0; box < count; ++box) {
      Draw own{draw.key, rng::Stream(draw.key, draw.random.bits()),
               draw.explanation == nullptr ? nullptr : &boxes.emplace_back()};
      erase_one(own, count, recipe);
    }
    draw.note("applied", true);
    draw.note("boxes", boxes);
  }

  Role role() const override { return Role::erases; }

 private:
  enum class Noise { none, by_pixel, by_box };
  static constexpr int kMaxBoxes = 100;

  void erase_one(Draw& draw, int count, Recipe& recipe) const {
    const Size image = recipe.size();
    // torchvision's `ratio` is height over width here, and its box never spans the image.
    const auto fits = [&](Size& size) {
      std::swap(size.width, size.height);
      return size.width < image.width && size.height < image.height;
    };
    const std::optional<Box> box = boxes_.draw(image, draw.random, fits, count);
    draw.note("applied", box.has_value());
    if (!box) return;
    note_box(draw, *box);
    if (fill_) return recipe.edit(fill_box, *box, *fill_);
    Erasure erasure{*box, value_,
                    noise_ == Noise::by_pixel ? std::optional(draw.random) : std::nullopt};
    if (noise_ == Noise::by_box) {
      for (float& each : erasure.value) each = static_cast<float>(rng::normal_pair(draw.random)[0]);
    }
    recipe.erase(erasure);
  }

  double probability_;
  RandomBox boxes_;
  std::optional<Rgb> fill_;  // before Normalize
  std::array<float, kChannels> value_{};
  Noise noise_ = Noise::none;
  int fewest_ = 1;
  int most_ = 1;
};

const OpRegistration registration(
    {"RandomErasing",
     "With probability `p`, sets a random box to `value`, or to normal noise for \"random\".",
     {{"p", Takes::number, "0.5"},
      {"scale", Takes::numbers, "[0.02, 0.33]"},
      {"ratio", Takes::numbers, "[0.3, 3.3]"},
      {"value", Takes::numbers_or_text, "0"},
      kSeedParameter,
      {"count", Takes::integers, "1"}},
     kMakeOp<RandomErasing>});

}  // namespace
}  // namespace loaderd
