#include <algorithm>
#include "loader/image/ops/image_op.hpp"

namespace loaderd {
namespace {

class RandomZoomOut final : public ImageOp {
 public:
  explicit RandomZoomOut(const Value& arguments)
      : fill_(read_fill(arguments["fill"])),
        range_(arguments["side_range"].range(1, kMaxSide)),
        probability_(arguments["p"].number(0, 1)) {}

  void apply(Draw& draw, Recipe& recipe) const override {
    const bool applied = draw.random.chance(probability_);
    draw.note("applied", applied);
    if (!applied) return;
    const auto [width, height] = recipe.size();
    const double factor = draw.random.uniform(range_.first, range_.second);
    const Size spare{round_down(width * factor) - width, round_down(height * factor) - height};
    const int left = round_down(spare.width * draw.random.uniform());
    const int top = round_down(spare.height * draw.random.uniform());
    const Margins margins{left, top, spare.width - left, spare.height - top};
    draw.note("padding", std::vector{left, top, margins.right, margins.bottom});
    recipe.pad(margins, {.fill = fill_});
  }

  std::optional<Size> result_size(std::optional<Size>) const override { return std::nullopt; }

 private:
  Rgb fill_;
  std::pair<double, double> range_;
  double probability_;
};

bool is_centred_in(const ImageObject& object, Box box) {
  const Point middle{(object.low.x + object.high.x) / 2, (object.low.y + object.high.y) / 2};
  return box.left < middle.x && middle.x < box.right() && box.top < middle.y &&
         middle.y < box.bottom();
}

double overlap_of(const ImageObject& object, Box box) {
  const double shared =
      (std::min<double>(object.high.x, box.right()) - std::max<double>(object.low.x, box.left)) *
      (std::min<double>(object.high.y, box.bottom()) - std::max<double>(object.low.y, box.top));
  return shared / (object.width() * object.height() + box.size().pixels() - shared);
}

class RandomIoUCrop final : public ImageOp {
 public:
  explicit RandomIoUCrop(const Value& arguments)
      : min_scale_(arguments["min_scale"].number(0, 1)),
        max_scale_(arguments["max_scale"].number(min_scale_, 1)),
        min_ratio_(arguments["min_aspect_ratio"].number(0)),
        max_ratio_(arguments["max_aspect_ratio"].number(min_ratio_)),
        trials_(arguments["trials"].integer(1, kMaxTrials)) {
    if (const Value given = arguments["sampler_options"]; !given.is_null()) {
      overlaps_.clear();
      for (const Value& overlap : given.list()) overlaps_.push_back(overlap.number(0));
      if (overlaps_.empty()) given.reject("at least one number");
    }
  }

  void apply(Draw& draw, Recipe& recipe) const override {
    const std::optional<Box> box = draw_box(recipe, draw.random);
    draw.note("applied", box.has_value());
    if (!box) return;
    note_box(draw, *box);
    // They come out with no area, for SanitizeBoundingBoxes to remove.
    for (ImageObject& object : recipe.objects.all) {
      if (!is_centred_in(object, *box)) object.low = object.high = {};
    }
    recipe.crop(*box);
  }

  std::optional<Size> result_size(std::optional<Size>) const override { return std::nullopt; }
  Role role() const override { return Role::needs_objects; }

 private:
  static constexpr int kMaxTrials = 10'000;
  // torchvision would go on for ever if no crop suits.
  static constexpr int kMaxRounds = 200;

  std::optional<Box> draw_box(const Recipe& recipe, rng::Stream& random) const {
    const auto [width, height] = recipe.size();
    for (int round = 0; round < kMaxRounds && !recipe.objects.all.empty(); ++round) {
      const double least = overlaps_[random.below(overlaps_.size())];
      if (least >= 1) break;
      for (int64_t trial = 0; trial < trials_; ++trial) {
        const Size size{round_down(width * random.uniform(min_scale_, max_scale_)),
                        round_down(height * random.uniform(min_scale_, max_scale_))};
        const double ratio = 1.0 * size.width / size.height;
        if (size.pixels() == 0 || ratio < min_ratio_ || ratio > max_ratio_) continue;
        const Box box{round_down((width - size.width) * random.uniform()),
                      round_down((height - size.height) * random.uniform()), size.width,
                      size.height};
        const auto suits = [&](const ImageObject& object) {
          return is_centred_in(object, box) && overlap_of(object, box) >= least;
        };
        if (std::ranges::any_of(recipe.objects.all, suits)) return box;
      }
    }
    return std::nullopt;
  }

  double min_scale_;
  double max_scale_;
  double min_ratio_;
  double max_ratio_;
  int64_t trials_;
  std::vector<double> overlaps_{0, 0.1, 0.3, 0.5, 0.7, 0.9, 1};
};

class SanitizeBoundingBoxes final : public ImageOp {
 public:
  explicit SanitizeBoundingBoxes(const Value& arguments)
      : min_side_(arguments["min_size"].number(1)), min_area_(arguments["min_area"].number(1)) {}

  void apply(Draw& draw, Recipe& recipe) const override {
    draw.note("removed", std::erase_if(recipe.objects.all, [&](const ImageObject& object) {
                return std::min(object.width(), object.height()) < min_side_ ||
                       object.width() * object.height() < min_area_;
              }));
  }

  Role role() const override { return Role::needs_objects; }

 private:
  double min_side_;
  double min_area_;
};

const OpRegistration zoom_out(
    {"RandomZoomOut",
     "With probability `p`, puts the image at a random place on a larger canvas.",
     {kFillParameter,
      {"side_range", Takes::numbers, "[1.0, 4.0]"},
      {"p", Takes::number, "0.5"},
      kSeedParameter},
     kMakeOp<RandomZoomOut>});
const OpRegistration iou_crop({"RandomIoUCrop",
                               "Crops a random box that overlaps an object enough, as SSD does.",
                               {{"min_scale", Takes::number, "0.3"},
                                {"max_scale", Takes::number, "1.0"},
                                {"min_aspect_ratio", Takes::number, "0.5"},
                                {"max_aspect_ratio", Takes::number, "2.0"},
                                {"sampler_options", Takes::numbers, "null"},
                                {"trials", Takes::integer, "40"},
                                kSeedParameter},
                               kMakeOp<RandomIoUCrop>});
const OpRegistration sanitize({"SanitizeBoundingBoxes",
                               "Removes the objects whose boxes have become too small.",
                               {{"min_size", Takes::number, "1.0"},
                                {"min_area", Takes::number, "1.0"}},
                               kMakeOp<SanitizeBoundingBoxes>});

}  // namespace
}  // namespace loaderd
