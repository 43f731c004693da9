#pragma once

#include "loader/image/pixels/mask.hpp"
#include "loader/image/recipes/recipe.hpp"

namespace loaderd {

struct MaskValues {
  int64_t padding = 0;
  std::vector<int64_t> remap;  // by stored value; those past its end stay as they are
};

// Gives `mask` the geometry of `recipe`, with Pillow's nearest sampling whatever the filter.
void write_mask(const Mask& mask, const Recipe& recipe, const MaskValues& values, int64_t* result);
// The same for `count` masks that are each a bit of `mask`, from the lowest. Each becomes a plane
// of 0 and 1, with 0 for padding.
void write_mask_bits(const Mask& mask, const Recipe& recipe, int count, uint8_t* result);

}  // namespace loaderd
