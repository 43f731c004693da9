#pragma once

#include "loader/image/pixels/image.hpp"

namespace loaderd {

struct Margins {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  Size around(Size size) const { return {left + size.width + right, top + size.height + bottom}; }
  friend bool operator==(Margins, Margins) = default;
};

// What the new pixels hold, as in numpy.pad.
struct Border {
  enum class Mode { constant, edge, reflect, symmetric };

  static constexpr int kFilled = -1;
  // The pixel that stands at `position` of a line that has `length` of its own, or kFilled.
  int source_of(int position, int length) const;

  Mode mode = Mode::constant;
  Rgb fill{};
};

// No margin is negative.
void pad_image(const Rows& source, Margins margins, const Border& border, Image& result);

}  // namespace loaderd
