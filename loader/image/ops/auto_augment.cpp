#include "loader/image/ops/augment_space.hpp"

namespace loaderd {
namespace {

using enum AugmentSpace::Change;

struct PolicyStep {
  AugmentSpace::Change change;
  double probability;
  int bin;
};
constexpr size_t kPairs = 25;
using Policy = PolicyStep[kPairs][2];

// The policies that Cubuk et al. found, in "AutoAugment: Learning Augmentation Strategies from
// Data".
constexpr Policy kImageNet = {
    {{posterize, 0.4, 8}, {rotate, 0.6, 9}},  {{solarize, 0.6, 5}, {autocontrast, 0.6, 0}},
    {{equalize, 0.8, 0}, {equalize, 0.6, 0}}, {{posterize, 0.6, 7}, {posterize, 0.6, 6}},
    {{equalize, 0.4, 0}, {solarize, 0.2, 4}}, {{equalize, 0.4, 0}, {rotate, 0.8, 8}},
    {{solarize, 0.6, 3}, {equalize, 0.6, 0}}, {{posterize, 0.8, 5}, {equalize, 1.0, 0}},
    {{rotate, 0.2, 3}, {solarize, 0.6, 8}},   {{equalize, 0.6, 0}, {posterize, 0.4, 6}},
    {{rotate, 0.8, 8}, {color, 0.4, 0}},      {{rotate, 0.4, 9}, {equalize, 0.6, 0}},
    {{equalize, 0.0, 0}, {equalize, 0.8, 0}}, {{invert, 0.6, 0}, {equalize, 1.0, 0}},
    {{color, 0.6, 4}, {contrast, 1.0, 8}},    {{rotate, 0.8, 8}, {color, 1.0, 2}},
    {{color, 0.8, 8}, {solarize, 0.8, 7}},    {{sharpness, 0.4, 7}, {invert, 0.6, 0}},
    {{shear_x, 0.6, 5}, {equalize, 1.0, 0}},  {{color, 0.4, 0}, {equalize, 0.6, 0}},
    {{equalize, 0.4, 0}, {solarize, 0.2, 4}}, {{solarize, 0.6, 5}, {autocontrast, 0.6, 0}},
    {{invert, 0.6, 0}, {equalize, 1.0, 0}},   {{color, 0.6, 4}, {contrast, 1.0, 8}},
    {{equalize, 0.8, 0}, {equalize, 0.6, 0}},
};
constexpr Policy kCifar10 = {
    {{invert, 0.1, 0}, {contrast, 0.2, 6}},          {{rotate, 0.7, 2}, {translate_x, 0.3, 9}},
    {{sharpness, 0.8, 1}, {sharpness, 0.9, 3}},      {{shear_y, 0.5, 8}, {translate_y, 0.7, 9}},
    {{autocontrast, 0.5, 0}, {equalize, 0.9, 0}},    {{shear_y, 0.2, 7}, {posterize, 0.3, 7}},
    {{color, 0.4, 3}, {brightness, 0.6, 7}},         {{sharpness, 0.3, 9}, {brightness, 0.7, 9}},
    {{equalize, 0.6, 0}, {equalize, 0.5, 0}},        {{contrast, 0.6, 7}, {sharpness, 0.6, 5}},
    {{color, 0.7, 7}, {translate_x, 0.5, 8}},        {{equalize, 0.3, 0}, {autocontrast, 0.4, 0}},
    {{translate_y, 0.4, 3}, {sharpness, 0.2, 6}},    {{brightness, 0.9, 6}, {color, 0.2, 8}},
    {{solarize, 0.5, 2}, {invert, 0.0, 0}},          {{equalize, 0.2, 0}, {autocontrast, 0.6, 0}},
    {{equalize, 0.2, 0}, {equalize, 0.6, 0}},        {{color, 0.9, 9}, {equalize, 0.6, 0}},
    {{autocontrast, 0.8, 0}, {solarize, 0.2, 8}},    {{brightness, 0.1, 3}, {color, 0.7, 0}},
    {{solarize, 0.4, 5}, {autocontrast, 0.9, 0}},    {{translate_y, 0.9, 9}, {translate_y, 0.7, 9}},
    {{autocontrast, 0.9, 0}, {solarize, 0.8, 3}},    {{equalize, 0.8, 0}, {invert, 0.1, 0}},
    {{translate_y, 0.7, 9}, {autocontrast, 0.9, 0}},
};
constexpr Policy kSvhn = {
    {{shear_x, 0.9, 4}, {invert, 0.2, 0}},       {{shear_y, 0.9, 8}, {invert, 0.7, 0}},
    {{equalize, 0.6, 0}, {solarize, 0.6, 6}},    {{invert, 0.9, 0}, {equalize, 0.6, 0}},
    {{equalize, 0.6, 0}, {rotate, 0.9, 3}},      {{shear_x, 0.9, 4}, {autocontrast, 0.8, 0}},
    {{shear_y, 0.9, 8}, {invert, 0.4, 0}},       {{shear_y, 0.9, 5}, {solarize, 0.2, 6}},
    {{invert, 0.9, 0}, {autocontrast, 0.8, 0}},  {{equalize, 0.6, 0}, {rotate, 0.9, 3}},
    {{shear_x, 0.9, 4}, {solarize, 0.3, 3}},     {{shear_y, 0.8, 8}, {invert, 0.7, 0}},
    {{equalize, 0.9, 0}, {translate_y, 0.6, 6}}, {{invert, 0.9, 0}, {equalize, 0.6, 0}},
    {{contrast, 0.3, 3}, {rotate, 0.8, 4}},      {{invert, 0.8, 0}, {translate_y, 0.0, 2}},
    {{shear_y, 0.7, 6}, {solarize, 0.4, 8}},     {{invert, 0.6, 0}, {rotate, 0.8, 4}},
    {{shear_y, 0.3, 7}, {translate_x, 0.9, 3}},  {{shear_x, 0.1, 6}, {invert, 0.6, 0}},
    {{solarize, 0.7, 2}, {translate_y, 0.6, 7}}, {{shear_y, 0.8, 4}, {invert, 0.8, 0}},
    {{shear_x, 0.7, 9}, {translate_y, 0.8, 3}},  {{shear_y, 0.8, 5}, {autocontrast, 0.7, 0}},
    {{shear_x, 0.7, 2}, {invert, 0.1, 0}},
};

class AutoAugment final : public ImageOp {
 public:
  explicit AutoAugment(const Value& arguments)
      : space_(arguments),
        policy_(*std::array{&kImageNet, &kCifar10,
                            &kSvhn}[arguments["policy"].choice({"imagenet", "cifar10", "svhn"})]) {}

  void apply(Draw& draw, Recipe& recipe) const override {
    std::vector<Report> explanations;
    for (const auto [change, probability, bin] : policy_[draw.random.below(kPairs)]) {
      if (!draw.random.chance(probability)) continue;
      space_.add(change, bin, AugmentSpace::Limits::usual(recipe.size()), draw, recipe,
                 explanations);
    }
    draw.note("ops", explanations);
  }

  Role role() const override { return Role::warps_image_alone; }

 private:
  AugmentSpace space_;
  const Policy& policy_;
};

const OpRegistration registration(
    {"AutoAugment",
     "Applies a random pair of changes from the policy imagenet, cifar10 or svhn.",
     {{"policy", Takes::filter, R"("imagenet")"},
      {"interpolation", Takes::filter, R"("nearest")"},
      {"fill", Takes::numbers, "null"},
      kSeedParameter},
     kMakeOp<AutoAugment>});

}  // namespace
}  // namespace loaderd
