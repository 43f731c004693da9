#pragma once

#include <cstdint>

#include "loader/image/pixels/geometry.hpp"

namespace loaderd {

// What makes a stored picture upright, in the order of the members.
struct Orientation {
  bool flip_horizontal = false;
  bool flip_vertical = false;
  bool transpose = false;

  // From the value of EXIF's or TIFF's tag. Any but 2 to 8 leaves the picture as it is.
  static constexpr Orientation from_tag(uint32_t tag) {
    return {.flip_horizontal = tag == 2 || tag == 3 || tag == 7 || tag == 8,
            .flip_vertical = tag == 3 || tag == 4 || tag == 6 || tag == 7,
            .transpose = tag >= 5 && tag <= 8};
  }

  constexpr bool is_upright() const { return !flip_horizontal && !flip_vertical && !transpose; }
  constexpr Size upright_size(Size stored) const {
    return transpose ? Size{stored.height, stored.width} : stored;
  }
  // Where a box of the upright picture is in the stored one.
  constexpr Box stored_box(Box upright, Size stored) const {
    Box box = transpose ? Box{upright.top, upright.left, upright.height, upright.width} : upright;
    if (flip_horizontal) box.left = stored.width - box.right();
    if (flip_vertical) box.top = stored.height - box.bottom();
    return box;
  }
};

}  // namespace loaderd
