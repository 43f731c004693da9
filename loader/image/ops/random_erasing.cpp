#include <algorithm>

#include "loader/image/ops/image_op.hpp"
#include "loader/image/ops/random_box.hpp"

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
    const Value value = arguments["value"];
    if (!builder.follows_normalize()) {
      if (value.is_text()) value.reject("a colour from 0 to 255 unless the op follows Normalize");
      fill_ = read_fill(value);
    } else if (value.is_text()) {
      value.choice({"random"});
      noisy_ = true;
    } else {
      value_ = read_channels(value);
    }
  }

  void apply(Draw& draw, Recipe& recipe) const override {
    const Size image = recipe.size();
    // torchvision's `ratio` is height over width here, and its box never spans the image.
    const auto fits = [&](Size& size) {
      std::swap(size.width, size.height);
      return size.width < image.width && size.height < image.height;
    };
    const std::optional<Box> box =
        draw.random.chance(probability_) ? boxes_.draw(image, draw.random, fits) : std::nullopt;
    draw.note("applied", box.has_value());
    if (!box) return;
    note_box(draw, *box);
    if (fill_) {
      recipe.edit(fill_box, *box, *fill_);
    } else {
      recipe.erase({*box, value_, noisy_ ? std::optional(draw.random) : std::nullopt});
    }
  }

  Role role() const override { return Role::erases; }

 private:
  double probability_;
  RandomBox boxes_;
  std::optional<Rgb> fill_;  // before Normalize
  std::array<float, kChannels> value_{};
  bool noisy_ = false;
};

const OpRegistration registration(
    {"RandomErasing",
     "With probability `p`, sets a random box to `value`, or to normal noise for \"random\".",
     {{"p", Takes::number, "0.5"},
      {"scale", Takes::numbers, "[0.02, 0.33]"},
      {"ratio", Takes::numbers, "[0.3, 3.3]"},
      {"value", Takes::numbers_or_text, "0"},
      kSeedParameter},
     kMakeOp<RandomErasing>});

}  // namespace
}  // namespace loaderd
