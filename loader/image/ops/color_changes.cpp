#include "loader/image/ops/image_op.hpp"
#include "loader/image/pixels/color.hpp"
#include "loader/image/pixels/levels.hpp"

namespace loaderd {
namespace {

using Change = std::function<void(Recipe&)>;

// Makes one change with probability `p`.
template <Change (*kRead)(const Value&)>
class Sometimes final : public ImageOp {
 public:
  explicit Sometimes(const Value& arguments)
      : change_(kRead(arguments)), probability_(arguments["p"].number(0, 1)) {}

  void apply(Draw& draw, Recipe& recipe) const override {
    const bool applied = draw.random.chance(probability_);
    draw.note("applied", applied);
    if (applied) change_(recipe);
  }

 private:
  Change change_;
  double probability_;
};

Change editing(auto... arguments) {
  return [=](Recipe& recipe) { recipe.edit(arguments...); };
}

template <auto kEdit>
Change plain(const Value&) {
  return editing(kEdit);
}
Change greying(const Value&) { return editing(enhance, Quality::saturation, 0.0F); }
Change solarizing(const Value& arguments) {
  return editing(solarize, arguments["threshold"].number());
}
Change posterizing(const Value& arguments) {
  return editing(posterize, static_cast<int>(arguments["bits"].integer(0, 8)));
}
Change sharpening(const Value& arguments) {
  return editing(enhance, Quality::sharpness,
                 static_cast<float>(arguments["sharpness_factor"].number(0, FLT_MAX)));
}

class Grayscale final : public ImageOp {
 public:
  explicit Grayscale(const Value& arguments)
      : channels_(static_cast<int>(arguments["num_output_channels"].integer(1, kChannels))) {
    if (channels_ == 2) arguments["num_output_channels"].reject("1 or 3");
  }

  void apply(Draw&, Recipe& recipe) const override {
    recipe.edit(enhance, Quality::saturation, 0.0F);
  }
  int result_channels(int) const override { return channels_; }
  Role role() const override { return Role::sets_channels; }

 private:
  int channels_;
};

// A grey image has three planes all along.
class ToRgb final : public ImageOp {
 public:
  explicit ToRgb(const Value&) {}
  void apply(Draw&, Recipe&) const override {}
  int result_channels(int) const override { return kChannels; }
  Role role() const override { return Role::sets_channels; }
};

constexpr Parameter kHalf{"p", Takes::number, "0.5"};

const OpRegistration registrations[] = {
    OpRegistration({"RGB", "Gives a grey image three channels.", {}, kMakeOp<ToRgb>}),
    OpRegistration({"Grayscale",
                    "Turns the image grey, with one channel or three.",
                    {{"num_output_channels", Takes::integer, "1"}},
                    kMakeOp<Grayscale>}),
    OpRegistration({"RandomGrayscale",
                    "Turns all three channels to grey with probability `p`.",
                    {{"p", Takes::number, "0.1"}, kSeedParameter},
                    kMakeOp<Sometimes<greying>>}),
    OpRegistration({"RandomInvert",
                    "Inverts every level with probability `p`.",
                    {kHalf, kSeedParameter},
                    kMakeOp<Sometimes<plain<invert>>>}),
    OpRegistration({"RandomAutocontrast",
                    "Stretches each channel to the full range with probability `p`.",
                    {kHalf, kSeedParameter},
                    kMakeOp<Sometimes<plain<autocontrast>>>}),
    OpRegistration({"RandomEqualize",
                    "Flattens each channel's histogram with probability `p`.",
                    {kHalf, kSeedParameter},
                    kMakeOp<Sometimes<plain<equalize>>>}),
    OpRegistration({"RandomSolarize",
                    "Inverts the levels from `threshold` up with probability `p`.",
                    {{"threshold", Takes::number}, kHalf, kSeedParameter},
                    kMakeOp<Sometimes<solarizing>>}),
    OpRegistration({"RandomPosterize",
                    "Keeps the highest `bits` of each level with probability `p`.",
                    {{"bits", Takes::integer}, kHalf, kSeedParameter},
                    kMakeOp<Sometimes<posterizing>>}),
    OpRegistration({"RandomAdjustSharpness",
                    "Multiplies the sharpness by a factor with probability `p`.",
                    {{"sharpness_factor", Takes::number}, kHalf, kSeedParameter},
                    kMakeOp<Sometimes<sharpening>>}),
};

}  // namespace
}  // namespace loaderd
