#pragma once

#include "loader/image/pixels/image.hpp"

// Pillow's changes of colour, to the bit. Each resets `result` to the size of `source`.
namespace loaderd {

// ImageEnhance: a `factor` of 0 gives a picture that lacks the quality, and 1 the picture itself.
enum class Quality { brightness, contrast, saturation, sharpness };
void enhance(const Rows& source, Quality quality, float factor, Image& result);

// Image.blend. `weight` is that of `second`.
void blend_images(const Rows& first, const Rows& second, float weight, Image& result);

// Channel `n` of the result is channel `order[n]` of the source.
void permute_channels(const Rows& source, std::array<int, kChannels> order, Image& result);

// Adds `shift` 255ths of a turn to the hue. The way through 8-bit HSV loses a little, even for 0.
void shift_hue(const Rows& source, int shift, Image& result);

}  // namespace loaderd
