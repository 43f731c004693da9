#include <algorithm>
#include "loader/image/ops/timm_changes.hpp"

namespace loaderd {
namespace {

class TimmRandAugment final : public ImageOp {
 public:
  explicit TimmRandAugment(const Value& arguments)
      : changes_(arguments),
        count_(arguments["num_layers"].integer(0, kMaxLayers)),
        probability_(arguments["p"].number(0, 1)) {
    const Value given = arguments["weights"];
    if (given.is_null()) return;
    for (const Value& weight : given.list()) weights_.push_back(weight.number(0, FLT_MAX));
    if (weights_.size() != changes_.size() ||
        std::ssize(weights_) - std::ranges::count(weights_, 0) < count_) {
      given.reject(
          formatted("{} numbers, of which {} at least are above 0", changes_.size(), count_));
    }
  }

  void apply(Draw& draw, Recipe& recipe) const override {
    std::vector<double> weights = weights_;
    std::vector<Report> explanations;
    for (int64_t done = 0; done < count_; ++done) {
      const size_t number =
          weights.empty() ? draw.random.below(changes_.size()) : take_one(weights, draw.random);
      if (draw.random.chance(probability_)) changes_.add(number, draw, recipe, explanations);
    }
    draw.note("ops", explanations);
  }

  Role role() const override { return Role::warps_image_alone; }

 private:
  static constexpr int kMaxLayers = 1000;

  // With weights, timm takes no change twice.
  static size_t take_one(std::vector<double>& weights, rng::Stream& random) {
    double point = random.uniform(0, std::ranges::fold_left(weights, 0.0, std::plus()));
    size_t taken = 0;
    for (size_t number = 0; number < weights.size() && point >= 0; ++number) {
      if (weights[number] > 0) taken = number;
      point -= weights[number];
    }
    weights[taken] = 0;
    return taken;
  }

  TimmChanges changes_;
  int64_t count_;
  double probability_;
  std::vector<double> weights_;
};

Parameters list_parameters() {
  Parameters all = TimmChanges::parameters(
      R"(["AutoContrast", "Equalize", "Invert", "Rotate", "PosterizeIncreasing", "SolarizeIncreasing",
          "SolarizeAdd", "ColorIncreasing", "ContrastIncreasing", "BrightnessIncreasing",
          "SharpnessIncreasing", "ShearX", "ShearY", "TranslateXRel", "TranslateYRel"])",
      "9", "0.5", "0.45");
  all.insert(all.begin() + 1, {{"num_layers", Takes::integer, "2"},
                               {"p", Takes::number, "0.5"},
                               {"weights", Takes::numbers, "null"}});
  return all;
}

const OpRegistration registration({"TimmRandAugment",
                                   "timm's RandAugment. The defaults are its rand-m9-mstd0.5-inc1.",
                                   list_parameters(), kMakeOp<TimmRandAugment>});

}  // namespace
}  // namespace loaderd
