#pragma once

#include <span>

#include "loader/image/codecs/raster.hpp"

// Steps from a row of stored samples to planes of bytes. None reads past the row, which may end
// where the file does.
namespace loaderd {

// The values of samples of at most 8 bits, as bytes. `row` counts samples, not pixels. They are in
// `buffer` unless the raster has them in that form.
const uint8_t* unpack_row(const Raster& raster, Box row, Scratch<uint8_t>& buffer);

// Deals the first bytes of each of `count` groups out to `planes`.
void split_bytes(const uint8_t* groups, int group_bytes, int count,
                 std::span<uint8_t* const> planes);

// Pillow's conversion of CMYK to RGB for one channel, in place. Both rows are padded to whole cache
// lines.
void subtract_inks(uint8_t* ink, const uint8_t* black, int count);

// Truncates float32 values in the processor's byte order, and clips them to bytes. `bytes` is
// padded to whole cache lines.
void clip_floats(const uint8_t* floats, int count, uint8_t* bytes);

}  // namespace loaderd
