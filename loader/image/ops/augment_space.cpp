#include "loader/image/ops/augment_space.hpp"

#include <algorithm>
#include <cmath>

#include "loader/image/pixels/in_floats.hpp"
#include "loader/image/pixels/levels.hpp"

namespace loaderd {

namespace {

constexpr std::array kNames{"Identity",  "ShearX",     "ShearY",       "TranslateX", "TranslateY",
                            "Rotate",    "Brightness", "Color",        "Contrast",   "Sharpness",
                            "Posterize", "Solarize",   "AutoContrast", "Equalize",   "Invert"};
constexpr int kUsualBins = 10;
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
    : bins_(arguments.has("num_magnitude_bins")
                ? static_cast<int>(arguments["num_magnitude_bins"].integer(2, kMaxBins))
                : kUsualBins),
      filter_(read_interpolation(arguments)),
      fill_(read_fill(arguments["fill"])),
      has_fill_(!arguments["fill"].is_null()) {}

AugmentSpace::Limits AugmentSpace::Limits::usual(Size image) {
  constexpr double kShareOfSide = 150.0 / 331;
  return {.shear = 0.3,
          .translation_x = kShareOfSide * image.width,
          .translation_y = kShareOfSide * image.height,
          .degrees = 30,
          .enhancement = 0.9,
          .dropped_bits = 4};
}

void AugmentSpace::draw(Draw& draw, Recipe& recipe, int count, int bin,
                        const Limits& limits) const {
  std::vector<Report> explanations;
  for (int done = 0; done < count; ++done) {
    const auto change = static_cast<Change>(draw.random.below(static_cast<size_t>(Change::invert)));
    add(change, bin, limits, draw, recipe, explanations);
  }
  draw.note("ops", explanations);
}

void AugmentSpace::add(Change change, int bin, const Limits& limits, Draw& draw, Recipe& recipe,
                       std::vector<Report>& explanations) const {
  const bool negative =
      draw.random.chance(0.5) && change >= Change::shear_x && change <= Change::sharpness;
  const double magnitude = (negative ? -1 : 1) * magnitude_of(change, bin, limits);
  apply(change, magnitude, recipe);
  if (draw.explanation == nullptr) return;
  explanations.emplace_back()
      .set("op", kNames[static_cast<size_t>(change)])
      .set("magnitude", magnitude);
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
      return std::nearbyint(limits.most_bits -
                            bin / static_cast<float>((bins_ - 1.0) / limits.dropped_bits));
    case solarize:
      return linspace(1, 0, bins_, bin);
    default:
      return 0;
  }
}

void AugmentSpace::apply(Change change, double magnitude, Recipe& recipe) const {
  const auto warp = [&](const Affine& affine) {
    if (magnitude == 0) return;
    if (!floats_are_grey_) return recipe.transform({affine, recipe.size(), filter_, fill_});
    recipe.edit(in_floats::transform, affine, filter_,
                has_fill_ ? std::optional(fill_) : std::nullopt);
  };
  const auto change_quality = [&](Quality quality) {
    if (!floats_are_grey_) return recipe.edit(enhance, quality, static_cast<float>(1 + magnitude));
    recipe.edit(in_floats::enhance, quality, 1 + magnitude, *floats_are_grey_);
  };
  const auto whole = static_cast<int>(magnitude);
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
      return change_quality(Quality::brightness);
    case Change::color:
      return change_quality(Quality::saturation);
    case Change::contrast:
      return change_quality(Quality::contrast);
    case Change::sharpness:
      return change_quality(Quality::sharpness);
    case Change::posterize:
      return recipe.edit(posterize, whole);
    case Change::solarize:
      return recipe.edit(solarize,
                         floats_are_grey_ ? static_cast<float>(255 * magnitude) : 255 * magnitude);
    case Change::autocontrast:
      return recipe.edit(floats_are_grey_ ? autocontrast_in_floats : autocontrast);
    case Change::equalize:
      return recipe.edit(equalize);
    case Change::invert:
      return recipe.edit(invert);
  }
}

}  // namespace loaderd
