#pragma once

#include <vector>

#include "loader/base/bytes.hpp"

namespace loaderd {

struct PngLayout {
  uint32_t width;
  uint32_t height;
  int pixel_bits;
  bool interlaced;
};

// A sound PNG file with the rows that can still be unpacked from a cut or damaged one, and zeros
// for the others.
std::vector<uint8_t> mend_png(Bytes file, const PngLayout& layout);

}  // namespace loaderd
