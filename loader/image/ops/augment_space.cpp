#include "loader/image/ops/augment_space.hpp"

#include <algorithm>
#include <cmath>

#include "loader/image/pixels/affine.hpp"
#include "loader/image/pixels/color.hpp"
#include "loader/image/pixels/levels.hpp"

namespace loaderd {

// Those from shear_x to sharpness have a sign.
enum class AugmentSpace::Change {
  identity,
  shear_x,
  shear_y,
  translate_x,
  translate_y,
  rotate,
  brightness,
  color,
  contrast,
  sharpness,
  posterize,
  solarize,
  autocontrast,
  equalize
};

namespace {

constexpr std::array kNames{"Identity",  "ShearX",     "ShearY",       "TranslateX", "TranslateY",
                            "Rotate",    "Brightness", "Color",        "Contrast",   "Sharpness",
                            "Posterize", "Solarize",   "AutoContrast", "Equalize"};
constexpr int kMaxBins = 1 << 16;

// torch.linspace, which counts in float32 from the nearer end.
float linspace(float start, float end, int steps, int index) {
  const float step = (end - start) / (steps - 1);
  return index < steps / 2 ? std::fma(step, static_cast<float>(index), start)
                           : std::fma(step, static_cast<float>(index + 1 - steps), end);
}

// Whole pixels move alike under any filter.
void shift(Recipe& recipe, int right, int down, Rgb fill) {
  const Size size = recipe.size();
  recipe.pad({std::max(right, 0), std::max(down, 0), std::max(-right, 0), std::max(-down, 0)},
             {.fill = fill});
  recipe.crop({std::max(-right, 0), std::max(-down, 0), size.width, size.height});
}

}  // namespace

AugmentSpace::AugmentSpace(const Value& arguments)
    : bins_(static_cast<int>(arguments["num_magnitude_bins"].integer(2, kMaxBins))),
      filter_(read_interpolation(arguments)),
      fill_(read_fill(arguments["fill"])) {}

void AugmentSpace::draw(Draw& draw, Recipe& recipe, int count, int bin,
                        const Limits& limits) const {
  std::vector<Report> explanations;
  for (int done = 0; done < count; ++done) {
    const size_t number = draw.random.below(kNames.size());
    const auto change = static_cast<Change>(number);
    const bool negative =
        draw.random.chance(0.5) && change >= Change::shear_x && change <= Change::sharpness;
    const double magnitude = (negative ? -1 : 1) * magnitude_of(change, bin, limits);
    apply(change, magnitude, recipe);
    if (draw.explanation != nullptr)
      explanations.emplace_back().set("op", kNames[number]).set("magnitude", magnitude);
  }
  draw.note("ops", explanations);
}

float AugmentSpace::magnitude_of(Change change, int bin, const Limits& limits) const {
  using enum Change;
  const auto up_to = [&](double limit) {
    return linspace(0, static_cast<float>(limit), bins_, bin);
  };
  switch (change) {
    case shear_x:
    case shear_y:
      return up_to(limits.shear);
    case translate_x:
      return up_to(limits.translation_x);
    case translate_y:
      return up_to(limits.translation_y);
    case rotate:
      return up_to(limits.degrees);
    case brightness:
    case color:
    case contrast:
    case sharpness:
      return up_to(limits.enhancement);
    case posterize:
      return std::nearbyint(8 - bin / static_cast<float>((bins_ - 1.0) / limits.dropped_bits));
    case solarize:
      return linspace(1, 0, bins_, bin);
    default:
      return 0;
  }
}

void AugmentSpace::apply(Change change, double magnitude, Recipe& recipe) const {
  const auto warp = [&](const Affine& affine) {
    if (magnitude == 0) return;
    recipe.edit({[affine, filter = filter_, fill = fill_](
                     const Rows& source, Scratch<uint8_t>& working, Image& result) {
      transform_affinely(source, affine, filter, fill, working, result);
    }});
  };
  const auto whole = static_cast<int>(magnitude);
  const auto factor = static_cast<float>(1 + magnitude);
  switch (change) {
    case Change::identity:
      return;
    case Change::shear_x:
      return warp(Affine::shear_x(magnitude));
    case Change::shear_y:
      return warp(Affine::shear_y(magnitude));
    case Change::translate_x:
      return shift(recipe, whole, 0, fill_);
    case Change::translate_y:
      return shift(recipe, 0, whole, fill_);
    case Change::rotate:
      return warp(Affine::rotation(magnitude, recipe.size()));
    case Change::brightness:
      return recipe.edit(enhance, Quality::brightness, factor);
    case Change::color:
      return recipe.edit(enhance, Quality::saturation, factor);
    case Change::contrast:
      return recipe.edit(enhance, Quality::contrast, factor);
    case Change::sharpness:
      return recipe.edit(enhance, Quality::sharpness, factor);
    case Change::posterize:
      return recipe.edit(posterize, whole);
    case Change::solarize:
      return recipe.edit(solarize, 255 * magnitude);
    case Change::autocontrast:
      return recipe.edit(autocontrast);
    case Change::equalize:
      return recipe.edit(equalize);
  }
}

}  // namespace loaderd
