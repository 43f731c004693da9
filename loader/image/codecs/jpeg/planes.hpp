#pragma once

#include <array>
#include <cstdint>

#include "loader/image/pixels/image.hpp"

namespace loaderd::jpeg {

using PlaneRow = std::array<uint8_t*, kChannels>;

// Turn one of libjpeg's interleaved rows into planes. They work in whole vectors, so every row
// needs room for kRowSlackBytes more pixels.
void split_rgb(const uint8_t* pixels, int width, const PlaneRow& planes);
void split_cmyk(const uint8_t* pixels, int width, const PlaneRow& planes);

}  // namespace loaderd::jpeg
