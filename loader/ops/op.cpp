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
  if (result.pixels() > kMaxPixels) size.reject(fmt::format("at most {} pixels", kMaxPixels));
  return result;
}

Filter read_filter(const Value& arguments) {
  const Value antialias = arguments["antialias"];
  if (!antialias.boolean()) antialias.reject("true (Pillow always antialiases)");
  return static_cast<Filter>(arguments["interpolation"].choice({"nearest", "bilinear", "bicubic"}));
}

int round_half_even(double value) {
  return static_cast<int>(std::nearbyint(std::clamp<double>(value, INT_MIN, INT_MAX)));
}

}  // namespace loaderd
