#include "loader/ops/op.hpp"

#include <algorithm>
#include <climits>
#include <cmath>

namespace loaderd {

void Draw::note(Box box) const {
  note("top", box.top);
  note("left", box.left);
  note("height", box.height);
  note("width", box.width);
}

Size read_size(const Value& size) {
  const std::vector<Value> sides = size.one_or_many();
  if (sides.empty() || sides.size() > 2) size.reject("one number, or height and width");
  const Size result{static_cast<int>(sides.back().integer(1, kMaxSide)),
                    static_cast<int>(sides.front().integer(1, kMaxSide))};
  if (result.pixels() > kMaxPixels) size.reject(formatted("at most {} pixels", kMaxPixels));
  return result;
}

Filter read_interpolation(const Value& arguments) {
  return static_cast<Filter>(arguments["interpolation"].choice({"nearest", "bilinear", "bicubic"}));
}

Filter read_filter(const Value& arguments) {
  const Value antialias = arguments["antialias"];
  if (!antialias.boolean()) antialias.reject("true (Pillow always antialiases)");
  return read_interpolation(arguments);
}

std::array<float, kChannels> read_channels(const Value& value, double min, double max) {
  const std::vector<Value> given = value.one_or_many();
  if (given.size() != 1 && given.size() != kChannels) value.reject("one number or three");
  std::array<float, kChannels> channels{};
  for (size_t channel = 0; channel < kChannels; ++channel) {
    channels[channel] = static_cast<float>(given[channel % given.size()].number(min, max));
  }
  return channels;
}

Rgb read_fill(const Value& fill) {
  Rgb color{};
  if (!fill.is_null()) std::ranges::copy(read_channels(fill, 0, UINT8_MAX), color.begin());
  return color;
}

int round_half_even(double value) {
  return static_cast<int>(std::nearbyint(std::clamp<double>(value, INT_MIN, INT_MAX)));
}

}  // namespace loaderd
