#include <algorithm>
#include <cmath>
#include "loader/image/ops/image_op.hpp"
#include "rng/portable_math.hpp"

namespace loaderd {
namespace {

using Range = std::pair<double, double>;

constexpr double kMinFactor = 1e-6;

Size scaled(Size image, double scale) {
  return {round_down(image.width * scale), round_down(image.height * scale)};
}

// Resizes to a size that depends on the image, and perhaps on chance.
class ResizingOp : public ImageOp {
 public:
  void apply(Draw& draw, Recipe& recipe) const override {
    const Size size = draw_size(recipe.size(), draw.random);
    note_size(draw, size);
    recipe.resize(size, filter_.draw(draw));
  }
  std::optional<Size> result_size(std::optional<Size>) const override { return std::nullopt; }

 protected:
  explicit ResizingOp(const Value& arguments) : filter_(arguments, read_filter) {}

 private:
  virtual Size draw_size(Size image, rng::Stream& random) const = 0;

  FilterChoice filter_;
};

class RandomShortestSize final : public ResizingOp {
 public:
  explicit RandomShortestSize(const Value& arguments) : ResizingOp(arguments) {
    for (const Value& side : arguments["min_size"].one_or_many())
      shorter_sides_.push_back(side.integer(1, kMaxSide));
    if (shorter_sides_.empty()) arguments["min_size"].reject("at least one number");
    if (!arguments["max_size"].is_null()) longest_ = arguments["max_size"].integer(1, kMaxSide);
  }

 private:
  Size draw_size(Size image, rng::Stream& random) const override {
    double scale =
        shorter_sides_[random.below(shorter_sides_.size())] / std::min(image.width, image.height);
    if (longest_) scale = std::min(scale, *longest_ / std::max(image.width, image.height));
    return scaled(image, scale);
  }

  std::vector<double> shorter_sides_;
  std::optional<double> longest_;
};

class RandomResize final : public ResizingOp {
 public:
  explicit RandomResize(const Value& arguments)
      : ResizingOp(arguments),
        least_(arguments["min_size"].integer(1, kMaxSide)),
        end_(arguments["max_size"].integer(least_ + 1, kMaxSide)) {}

 private:
  Size draw_size(Size image, rng::Stream& random) const override {
    const auto shorter = static_cast<double>(least_ + random.below(end_ - least_));
    const auto side = [&](int own) {
      return round_down(shorter * own / std::min(image.width, image.height));
    };
    return {side(image.width), side(image.height)};
  }

  int64_t least_;
  int64_t end_;
};

class ScaleJitter final : public ResizingOp {
 public:
  explicit ScaleJitter(const Value& arguments)
      : ResizingOp(arguments),
        target_(read_size(arguments["target_size"])),
        range_(arguments["scale_range"].range(kMinFactor)) {
    // torchvision has the width first.
    std::swap(target_.width, target_.height);
  }

 private:
  Size draw_size(Size image, rng::Stream& random) const override {
    const double fit =
        std::min(1.0 * target_.height / image.height, 1.0 * target_.width / image.width);
    return scaled(image, fit * random.uniform(range_.first, range_.second));
  }

  Size target_;
  Range range_;
};

class ResizeKeepRatio final : public ResizingOp {
 public:
  explicit ResizeKeepRatio(const Value& arguments)
      : ResizingOp(arguments),
        target_(read_size(arguments["size"])),
        longest_(arguments["longest"].number(0, 1)),
        scale_chance_(arguments["random_scale_prob"].number(0, 1)),
        scales_(arguments["random_scale_range"].range(kMinFactor)),
        scales_area_(arguments["random_scale_area"].boolean()),
        aspect_chance_(arguments["random_aspect_prob"].number(0, 1)),
        aspects_(arguments["random_aspect_range"].range(kMinFactor)) {}

 private:
  Size draw_size(Size image, rng::Stream& random) const override {
    const auto [least, most] =
        std::minmax({1.0 * image.height / target_.height, 1.0 * image.width / target_.width});
    const double ratio = most * longest_ + least * (1 - longest_);
    double scale = 1;
    double stretch = 1;
    if (random.chance(scale_chance_)) {
      scale = random.uniform(scales_.first, scales_.second);
      if (scales_area_) scale = 1 / std::sqrt(scale);
    }
    if (random.chance(aspect_chance_)) {
      stretch = portable::exp(
          random.uniform(portable::log(aspects_.first), portable::log(aspects_.second)) / 2);
    }
    return {round_half_even(image.width * (scale * stretch) / ratio),
            round_half_even(image.height * (scale / stretch) / ratio)};
  }

  Size target_;
  double longest_;
  double scale_chance_;
  Range scales_;
  bool scales_area_;
  double aspect_chance_;
  Range aspects_;
};

const OpRegistration shortest(
    {"RandomShortestSize",
     "Resizes the shorter side to one of `min_size`, with the longer at most `max_size`.",
     {{"min_size", Takes::integers},
      {"max_size", Takes::integer, "null"},
      kFilterParameter,
      kAntialiasParameter,
      kSeedParameter},
     kMakeOp<RandomShortestSize>});
const OpRegistration in_range(
    {"RandomResize",
     "Resizes the shorter side to `min_size` or more, and less than `max_size`.",
     {{"min_size", Takes::integer},
      {"max_size", Takes::integer},
      kFilterParameter,
      kAntialiasParameter,
      kSeedParameter},
     kMakeOp<RandomResize>});
const OpRegistration jitter(
    {"ScaleJitter",
     "Resizes to fit `target_size`, times a random factor within `scale_range`.",
     {{"target_size", Takes::integers},
      {"scale_range", Takes::numbers, "[0.1, 2.0]"},
      kFilterParameter,
      kAntialiasParameter,
      kSeedParameter},
     kMakeOp<ScaleJitter>});
const OpRegistration keeping_ratio(
    {"ResizeKeepRatio",
     "As timm's: resizes to cover `size`, or with `longest=1` to fit inside it.",
     {kSizeParameter,
      {"longest", Takes::number, "0.0"},
      kFilterParameter,
      {"random_scale_prob", Takes::number, "0.0"},
      {"random_scale_range", Takes::numbers, "[0.85, 1.05]"},
      {"random_scale_area", Takes::boolean, "false"},
      {"random_aspect_prob", Takes::number, "0.0"},
      {"random_aspect_range", Takes::numbers, "[0.9, 1.11]"},
      kSeedParameter},
     kMakeOp<ResizeKeepRatio>});

}  // namespace
}  // namespace loaderd
