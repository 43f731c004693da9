#pragma once

#include <array>

#include "loader/ops/recipe.hpp"
#include "loader/value.hpp"

namespace loaderd {

struct Margins {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  // One number; or horizontal and vertical; or left, top, right and bottom.
  static Margins read(const Value& padding);
  Size around(Size size) const { return {left + size.width + right, top + size.height + bottom}; }
  friend bool operator==(Margins, Margins) = default;
};

// What the new pixels hold, as in numpy.pad.
struct Border {
  enum class Mode { constant, edge, reflect, symmetric };

  // From the arguments `fill` and `padding_mode`.
  static Border read(const Value& arguments);

  Mode mode = Mode::constant;
  std::array<uint8_t, kChannels> fill{};
};

void pad(Recipe& recipe, Margins margins, const Border& border);

}  // namespace loaderd
