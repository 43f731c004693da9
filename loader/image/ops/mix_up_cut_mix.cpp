#include <algorithm>
#include <cmath>

#include "loader/image/ops/image_op.hpp"
#include "rng/distributions.hpp"

namespace loaderd {
namespace {

constexpr double kMinAlpha = 1e-6;

void read_classes(const Value& arguments, BatchNeeds& needs) {
  const Value classes = arguments["num_classes"];
  if (classes.is_null()) return;
  const int64_t count = classes.integer(1, INT32_MAX);
  if (needs.classes.value_or(count) != count)
    classes.reject(formatted("{}, as in the op before", *needs.classes));
  needs.classes = count;
}

// A box about a random pixel, of the area that `weight` leaves to the other image unless an edge
// cuts it short.
Mixing::Share cut_box(Size image, double weight, rng::Stream& random) {
  const int x = static_cast<int>(random.below(image.width));
  const int y = static_cast<int>(random.below(image.height));
  const double reach = std::sqrt(1 - weight) / 2;
  const int across = static_cast<int>(reach * image.width);
  const int down = static_cast<int>(reach * image.height);
  const int left = std::max(0, x - across);
  const int top = std::max(0, y - down);
  const Box box{left, top, std::min(image.width, x + across) - left,
                std::min(image.height, y + down) - top};
  return {1 - static_cast<double>(box.size().pixels()) / image.pixels(), box};
}

template <bool kCuts>
class MixOp final : public ImageOp {
 public:
  MixOp(const Value& arguments, ImageOpBuilder& builder)
      : alpha_(arguments["alpha"].number(kMinAlpha, 1 / kMinAlpha)) {
    builder.batch_needs().floats |= !kCuts;
    read_classes(arguments, builder.batch_needs());
  }

  void apply(Draw& draw, Recipe& recipe) const override {
    const double weight = static_cast<float>(rng::symmetric_beta(draw.random, alpha_));
    recipe.mix({{kCuts ? cut_box(recipe.size(), weight, draw.random) : Mixing::Share{weight}}});
  }

  Role role() const override { return Role::mixes_batch; }

 private:
  double alpha_;
};

class TimmMixup final : public ImageOp {
 public:
  TimmMixup(const Value& arguments, ImageOpBuilder& builder)
      : blend_alpha_(arguments["mixup_alpha"].number(0, 1 / kMinAlpha)),
        cut_alpha_(arguments["cutmix_alpha"].number(0, 1 / kMinAlpha)),
        probability_(arguments["prob"].number(0, 1)),
        cut_chance_(arguments["switch_prob"].number(0, 1)),
        mode_(static_cast<Mode>(arguments["mode"].choice({"batch", "pair", "elem"}))),
        corrects_weight_(arguments["correct_lam"].boolean()),
        smoothing_(arguments["label_smoothing"].number(0, 1)) {
    if (!arguments["cutmix_minmax"].is_null()) {
      cut_sides_ = arguments["cutmix_minmax"].range(0, 1);
      cut_alpha_ = 1;
    }
    if (cut_alpha_ < kMinAlpha) cut_chance_ = 0;
    if (blend_alpha_ < kMinAlpha) cut_chance_ = 1;
    if (std::max(blend_alpha_, cut_alpha_) < kMinAlpha)
      arguments["mixup_alpha"].reject("above 0, unless cutmix_alpha is");
    BatchNeeds& needs = builder.batch_needs();
    needs.floats |= cut_chance_ < 1;
    read_classes(arguments, needs);
  }

  void apply(Draw& draw, Recipe& recipe) const override {
    Mixing mixing{std::vector<Mixing::Share>(mode_ == Mode::batch ? 1 : recipe.batch_size), true,
                  smoothing_};
    for (size_t sample = 0; sample < mixing.shares.size(); ++sample) {
      const size_t other = mixing.other(sample, mixing.shares.size());
      const bool is_drawn = mode_ == Mode::pair && other < sample;
      mixing.shares[sample] =
          is_drawn ? mixing.shares[other] : draw_share(recipe.size(), draw.random);
    }
    recipe.mix(mixing);
  }

  Role role() const override { return Role::mixes_batch; }

 private:
  enum class Mode { batch, pair, element };

  Mixing::Share draw_share(Size image, rng::Stream& random) const {
    if (!random.chance(probability_)) return {1, Box{}};
    const bool cuts = random.chance(cut_chance_);
    const double weight =
        static_cast<float>(rng::symmetric_beta(random, cuts ? cut_alpha_ : blend_alpha_));
    if (!cuts) return {weight};
    const auto [top, height] = draw_cut(image.height, weight, random);
    const auto [left, width] = draw_cut(image.width, weight, random);
    const Box box{left, top, width, height};
    const double kept = static_cast<float>(1 - 1.0 * box.size().pixels() / image.pixels());
    return {corrects_weight_ || cut_sides_ ? kept : weight, box};
  }

  // Its start and its length along one side.
  std::pair<int, int> draw_cut(int side, double weight, rng::Stream& random) const {
    if (cut_sides_) {
      const int least = round_down(side * cut_sides_->first);
      const int choices = std::max(1, round_down(side * cut_sides_->second) - least);
      const int length = least + static_cast<int>(random.below(choices));
      return {static_cast<int>(random.below(side - length + 1)), length};
    }
    const int length = round_down(side * std::sqrt(1 - weight));
    const int start = static_cast<int>(random.below(side)) - length / 2;
    return {std::max(start, 0), std::min(start + length, side) - std::max(start, 0)};
  }

  double blend_alpha_;
  double cut_alpha_;
  std::optional<std::pair<double, double>> cut_sides_;
  double probability_;
  double cut_chance_;
  Mode mode_;
  bool corrects_weight_;
  double smoothing_;
};

const Parameters kParameters{
    {"alpha", Takes::number, "1.0"}, {"num_classes", Takes::integer, "null"}, kSeedParameter};

const OpRegistration mix_up(
    {"MixUp", "For `batch_transform`: blends each image and label with the one before it.",
     kParameters, kMakeOp<MixOp<false>>});
const OpRegistration cut_mix(
    {"CutMix", "For `batch_transform`: pastes in a box of the image before, and blends the labels.",
     kParameters, kMakeOp<MixOp<true>>});
const OpRegistration of_timm({"TimmMixup",
                              "For `batch_transform`: timm's Mixup, which mixes a batch with its "
                              "reverse and smooths the labels.",
                              {{"mixup_alpha", Takes::number, "1.0"},
                               {"cutmix_alpha", Takes::number, "0.0"},
                               {"cutmix_minmax", Takes::numbers, "null"},
                               {"prob", Takes::number, "1.0"},
                               {"switch_prob", Takes::number, "0.5"},
                               {"mode", Takes::text, R"("batch")"},
                               {"correct_lam", Takes::boolean, "true"},
                               {"label_smoothing", Takes::number, "0.1"},
                               {"num_classes", Takes::integer, "null"},
                               kSeedParameter},
                              kMakeOp<TimmMixup>});

}  // namespace
}  // namespace loaderd
