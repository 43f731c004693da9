#include <algorithm>
#include "loader/image/ops/augment_space.hpp"
#include "loader/image/ops/timm_changes.hpp"
#include "loader/image/pixels/color.hpp"
#include "loader/image/recipes/executor.hpp"
#include "rng/distributions.hpp"

namespace loaderd {
namespace {

constexpr int kMaxChains = 100;
constexpr double kMinAlpha = 1e-6;

// Changes to a copy of the image, which is then mixed in.
struct Chain {
  Recipe recipe;
  float weight = 0;
};

Rows run_chain(const Chain& chain, const Rows& source) {
  thread_local Executor executor;
  return executor.run(chain.recipe, source);
}

// In float32, with the fraction dropped.
void sum_chains(const Rows& source, float own_weight, const std::vector<Chain>& chains,
                Image& result) {
  const auto [width, height] = source.size;
  std::vector<float> sums(kChannels * source.size.pixels());
  const auto for_each_row = [&](auto take) {
    for (ptrdiff_t row = 0; row < ptrdiff_t{kChannels} * height; ++row) {
      take(static_cast<int>(row / height), static_cast<int>(row % height),
           std::span(sums).subspan(row * width, width));
    }
  };
  const auto add = [&](const Rows& image, float weight) {
    for_each_row([&](int channel, int y, std::span<float> line) {
      const uint8_t* bytes = image.row(channel, y);
      for (float& sum : line) sum += weight * *bytes++;
    });
  };
  add(source, own_weight);
  for (const Chain& chain : chains) add(run_chain(chain, source), chain.weight);
  result.reset(source.size);
  for_each_row([&](int channel, int y, std::span<float> line) {
    std::ranges::transform(line, result.row(channel, y),
                           [](float sum) { return std::min<int>(sum, UINT8_MAX); });
  });
}

void blend_with_sum(const Rows& source, float share, const std::vector<Chain>& chains,
                    Image& result) {
  Image sum;
  sum_chains(source, 0, chains, sum);
  blend_images(source, sum.rows(), share, result);
}

// Each blend dilutes those before it, so their weights are raised to make up for that.
void blend_in_turn(const Rows& source, float share, std::vector<Chain> chains, Image& result) {
  float left = 1;
  for (Chain& chain : chains | std::views::reverse) {
    chain.weight = left > 0 ? chain.weight * share / left : 0;
    left *= 1 - chain.weight;
  }
  result.reset(source.size);
  result.write(source);
  for (const Chain& chain : chains)
    blend_images(result.rows(), run_chain(chain, source), chain.weight, result);
}

class ChainingOp : public ImageOp {
 public:
  Role role() const override { return Role::warps_image_alone; }

 protected:
  explicit ChainingOp(const Value& arguments)
      : width_(arguments["mixture_width"].integer(1, kMaxChains)),
        depth_(arguments["chain_depth"].integer(-1, kMaxChains)),
        alpha_(arguments["alpha"].number(kMinAlpha, 1 / kMinAlpha)) {}

  // The share of the chains in the result.
  float draw_share(Draw& draw) const {
    const auto share = static_cast<float>(rng::symmetric_beta(draw.random, alpha_));
    draw.note("share", double{share});
    return share;
  }

  // `add_change` takes a recipe and the list of its explanations.
  std::vector<Chain> draw_chains(Draw& draw, Size size, auto add_change) const {
    std::vector<double> weights(width_);
    rng::symmetric_dirichlet(draw.random, alpha_, weights);
    std::vector<Chain> chains;
    std::vector<Report> all;
    for (const double weight : weights) {
      Chain& chain = chains.emplace_back(Recipe(size), static_cast<float>(weight));
      std::vector<Report> explanations;
      for (int64_t left = depth_ > 0 ? depth_ : 1 + draw.random.below(3); left > 0; --left) {
        add_change(chain.recipe, explanations);
      }
      if (draw.explanation != nullptr)
        all.emplace_back().set("weight", double{chain.weight}).set("ops", explanations);
    }
    draw.note("chains", all);
    return chains;
  }

 private:
  size_t width_;
  int64_t depth_;
  double alpha_;
};

class AugMix final : public ChainingOp {
 public:
  AugMix(const Value& arguments, const ImageOpBuilder& builder)
      : ChainingOp(arguments),
        space_(arguments),
        severity_(arguments["severity"].integer(1, space_.bins())) {
    using enum AugmentSpace::Change;
    if (read_interpolation(arguments) == Filter::bicubic)
      arguments["interpolation"].reject("nearest or bilinear");
    space_.use_floats(builder.channels() == 1);
    changes_ = {shear_x,   shear_y,  translate_x,  translate_y, rotate,
                posterize, solarize, autocontrast, equalize};
    if (arguments["all_ops"].boolean())
      changes_.append_range(std::array{brightness, color, contrast, sharpness});
  }

  void apply(Draw& draw, Recipe& recipe) const override {
    const Size size = recipe.size();
    const AugmentSpace::Limits limits{.shear = 0.3,
                                      .translation_x = size.width / 3.0,
                                      .translation_y = size.height / 3.0,
                                      .degrees = 30,
                                      .enhancement = 0.9,
                                      .dropped_bits = 4,
                                      .most_bits = 4};
    const float share = draw_share(draw);
    std::vector chains =
        draw_chains(draw, size, [&](Recipe& chain, std::vector<Report>& explanations) {
          const AugmentSpace::Change change = changes_[draw.random.below(changes_.size())];
          space_.add(change, static_cast<int>(draw.random.below(severity_)), limits, draw, chain,
                     explanations);
        });
    for (Chain& chain : chains) chain.weight *= share;
    recipe.edit(sum_chains, 1 - share, chains);
  }

 private:
  AugmentSpace space_;
  int64_t severity_;
  std::vector<AugmentSpace::Change> changes_;
};

class TimmAugMix final : public ChainingOp {
 public:
  explicit TimmAugMix(const Value& arguments)
      : ChainingOp(arguments),
        changes_(arguments),
        blends_in_turn_(arguments["blended"].boolean()) {}

  void apply(Draw& draw, Recipe& recipe) const override {
    const float share = draw_share(draw);
    const std::vector chains =
        draw_chains(draw, recipe.size(), [&](Recipe& chain, std::vector<Report>& explanations) {
          changes_.add(draw.random.below(changes_.size()), draw, chain, explanations);
        });
    if (blends_in_turn_) return recipe.edit(blend_in_turn, share, chains);
    recipe.edit(blend_with_sum, share, chains);
  }

 private:
  TimmChanges changes_;
  bool blends_in_turn_;
};

constexpr Parameter kWidth{"mixture_width", Takes::integer, "3"};
constexpr Parameter kDepth{"chain_depth", Takes::integer, "-1"};
constexpr Parameter kAlpha{"alpha", Takes::number, "1.0"};

Parameters timm_parameters() {
  Parameters all = TimmChanges::parameters(
      R"(["AutoContrast", "ColorIncreasing", "ContrastIncreasing", "BrightnessIncreasing",
          "SharpnessIncreasing", "Equalize", "Rotate", "PosterizeIncreasing", "SolarizeIncreasing",
          "ShearX", "ShearY", "TranslateXRel", "TranslateYRel"])",
      "3", R"("uniform")", "0.3");
  all.insert(all.begin() + 1, {kWidth, kDepth, kAlpha, {"blended", Takes::boolean, "false"}});
  return all;
}

const OpRegistration of_torchvision(
    {"AugMix",
     "Mixes the image with copies that each get a chain of random changes.",
     {{"severity", Takes::integer, "3"},
      kWidth,
      kDepth,
      kAlpha,
      {"all_ops", Takes::boolean, "true"},
      kFilterParameter,
      {"fill", Takes::numbers, "null"},
      kSeedParameter},
     kMakeOp<AugMix>});
const OpRegistration of_timm({"TimmAugMix",
                              "timm's AugMix, with the defaults of its string augmix.",
                              timm_parameters(), kMakeOp<TimmAugMix>});

}  // namespace
}  // namespace loaderd
