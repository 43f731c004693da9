#include "loader/image/ops/timm_changes.hpp"

#include <algorithm>

#include "loader/image/pixels/blur.hpp"
#include "loader/image/pixels/color.hpp"
#include "loader/image/pixels/levels.hpp"
#include "rng/distributions.hpp"

namespace loaderd {
namespace {

constexpr double kFullMagnitude = 10;
constexpr double kMaxMagnitude = 1000;

// The first four are also values of Quality, and those from `rotate` on move pixels.
enum class Action {
  brightness,
  contrast,
  color,
  sharpness,
  autocontrast,
  equalize,
  invert,
  posterize,
  solarize,
  solarize_add,
  desaturate,
  blur,
  random_blur,
  rotate,
  shear_x,
  shear_y,
  shift_x,
  shift_y
};
// How a magnitude becomes the action's value, where there are several ways.
enum class Scale { usual, increasing, original, relative };

}  // namespace

struct TimmChanges::Kind {
  std::string_view name;
  Action action;
  Scale scale = Scale::usual;
};

namespace {

constexpr TimmChanges::Kind kKinds[] = {
    {"AutoContrast", Action::autocontrast},
    {"Equalize", Action::equalize},
    {"Invert", Action::invert},
    {"Rotate", Action::rotate},
    {"Posterize", Action::posterize},
    {"PosterizeIncreasing", Action::posterize, Scale::increasing},
    {"PosterizeOriginal", Action::posterize, Scale::original},
    {"Solarize", Action::solarize},
    {"SolarizeIncreasing", Action::solarize, Scale::increasing},
    {"SolarizeAdd", Action::solarize_add},
    {"Color", Action::color},
    {"ColorIncreasing", Action::color, Scale::increasing},
    {"Contrast", Action::contrast},
    {"ContrastIncreasing", Action::contrast, Scale::increasing},
    {"Brightness", Action::brightness},
    {"BrightnessIncreasing", Action::brightness, Scale::increasing},
    {"Sharpness", Action::sharpness},
    {"SharpnessIncreasing", Action::sharpness, Scale::increasing},
    {"ShearX", Action::shear_x},
    {"ShearY", Action::shear_y},
    {"TranslateX", Action::shift_x},
    {"TranslateY", Action::shift_y},
    {"TranslateXRel", Action::shift_x, Scale::relative},
    {"TranslateYRel", Action::shift_y, Scale::relative},
    {"Desaturate", Action::desaturate},
    {"GaussianBlur", Action::blur},
    {"GaussianBlurRand", Action::random_blur},
};

void recolor(Action action, double value, Recipe& recipe) {
  switch (action) {
    case Action::autocontrast:
      return recipe.edit(autocontrast);
    case Action::equalize:
      return recipe.edit(equalize);
    case Action::invert:
      return recipe.edit(invert);
    case Action::posterize:
      return recipe.edit(posterize, std::clamp(round_down(value), 0, 8));
    case Action::solarize:
      return recipe.edit(solarize, value);
    case Action::solarize_add:
      return recipe.edit(solarize_add, round_down(value));
    case Action::desaturate:
      return recipe.edit(enhance, Quality::saturation, static_cast<float>(1 - value));
    case Action::blur:
    case Action::random_blur:
      return recipe.edit(blur_as_pillow, static_cast<float>(value));
    default:
      return recipe.edit(enhance, static_cast<Quality>(action), static_cast<float>(value));
  }
}

Affine motion_of(const TimmChanges::Kind& kind, double value, Size image) {
  const bool is_relative = kind.scale == Scale::relative;
  switch (kind.action) {
    case Action::shear_x:
      return {.x = {1, value, 0}};
    case Action::shear_y:
      return {.y = {value, 1, 0}};
    case Action::shift_x:
      return {.x = {1, 0, value * (is_relative ? image.width : 1)}};
    case Action::shift_y:
      return {.y = {0, 1, value * (is_relative ? image.height : 1)}};
    default:
      return Affine::rotation(value, image);
  }
}

}  // namespace

Parameters TimmChanges::parameters(const char* changes, const char* magnitude,
                                   const char* deviation, const char* share) {
  return {{"changes", Takes::texts, changes},
          {"magnitude", Takes::number, magnitude},
          {"magnitude_std", Takes::numbers_or_text, deviation},
          {"magnitude_max", Takes::number, "10"},
          {"translate_const", Takes::number, "100"},
          {"translate_pct", Takes::number, share},
          {"interpolation", Takes::filter, R"("random")"},
          {"fill", Takes::numbers, "128"},
          kSeedParameter};
}

TimmChanges::TimmChanges(const Value& arguments)
    : magnitude_(arguments["magnitude"].number(0, kMaxMagnitude)),
      max_magnitude_(arguments["magnitude_max"].number(0, kMaxMagnitude)),
      max_pixels_(arguments["translate_const"].number(0, kMaxSide)),
      max_share_(arguments["translate_pct"].number(0, 1)),
      filter_(arguments, read_interpolation),
      fill_(read_fill(arguments["fill"])) {
  if (const Value deviation = arguments["magnitude_std"]; deviation.is_text()) {
    deviation.choice({"uniform"});
  } else {
    deviation_ = deviation.number(0, kMaxMagnitude);
  }
  for (const Value& given : arguments["changes"].one_or_many()) {
    const Kind* kind = std::ranges::find(kKinds, given.text(), &Kind::name);
    if (kind == std::end(kKinds))
      given.reject("one of " + joined(kKinds | std::views::transform(&Kind::name)));
    kinds_.push_back(kind);
  }
  if (kinds_.empty()) arguments["changes"].reject("at least one name");
}

double TimmChanges::draw_magnitude(rng::Stream& random) const {
  const double drawn = deviation_ ? magnitude_ + *deviation_ * rng::normal_pair(random)[0]
                                  : random.uniform(0, magnitude_);
  return std::clamp(drawn, 0.0, max_magnitude_);
}

double TimmChanges::value_of(const Kind& kind, double level, rng::Stream& random) const {
  const double sign = random.chance(0.5) ? -1 : 1;
  const bool increases = kind.scale == Scale::increasing;
  switch (kind.action) {
    case Action::posterize:
      return increases ? 4 - round_down(level * 4)
                       : round_down(level * 4) + (kind.scale == Scale::original ? 4 : 0);
    case Action::solarize: {
      const int threshold = std::min(256, round_down(level * 256));
      return increases ? 256 - threshold : threshold;
    }
    case Action::solarize_add:
      return std::min(128, round_down(level * 110));
    case Action::desaturate:
      return std::min(1.0, 0.5 + 0.5 * level);
    case Action::blur:
      return std::min(2.0, 0.1 + 1.9 * level);
    case Action::random_blur:
      return random.uniform(0.1, 2 * std::min(1.0, level));
    case Action::rotate:
      return sign * level * 30;
    case Action::shear_x:
    case Action::shear_y:
      return sign * level * 0.3;
    case Action::shift_x:
    case Action::shift_y:
      return sign * level * (kind.scale == Scale::relative ? max_share_ : max_pixels_);
    default:
      return increases ? std::max(0.1, 1 + sign * level * 0.9) : level * 1.8 + 0.1;
  }
}

void TimmChanges::add(size_t number, Draw& draw, Recipe& recipe,
                      std::vector<Report>& explanations) const {
  const Kind& kind = *kinds_[number];
  const double magnitude = draw_magnitude(draw.random);
  const double value = value_of(kind, magnitude / kFullMagnitude, draw.random);
  const Filter filter = filter_.draw(draw.random);
  if (kind.action < Action::rotate) {
    recolor(kind.action, value, recipe);
  } else {
    recipe.transform({motion_of(kind, value, recipe.size()), recipe.size(), filter, fill_});
  }
  if (draw.explanation == nullptr) return;
  explanations.emplace_back()
      .set("op", kind.name)
      .set("magnitude", magnitude)
      .set("value", value)
      .set("interpolation", name_of(filter));
}

}  // namespace loaderd
