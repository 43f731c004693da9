#pragma once

#include <optional>

#include "loader/image/pixels/affine.hpp"
#include "loader/image/pixels/color.hpp"

// Changes as torchvision computes them for a uint8 tensor, which is what its AugMix turns any image
// into. Each resets `result` to the size of `source`.
namespace loaderd::in_floats {

// A grey image counts as having one channel.
void enhance(const Rows& source, Quality quality, double factor, bool is_grey, Image& result);

// Bilinear unless the filter is the nearest. With no `fill`, what lies outside counts as black.
void transform(const Rows& source, const Affine& affine, Filter filter, std::optional<Rgb> fill,
               Image& result);

}  // namespace loaderd::in_floats
