#pragma once

#include <array>

#include "loader/image/pixels/image.hpp"

namespace loaderd {

// One row of each channel, readable for kRowSlackBytes past its end.
using Line = std::array<const uint8_t*, kChannels>;

// A row of each channel in working memory: one after the other, each of whole cache lines.
struct LineBuffer {
  uint8_t* data = nullptr;
  size_t plane_bytes = 0;

  uint8_t* plane(int channel) const { return data + channel * plane_bytes; }
  size_t bytes() const { return kChannels * plane_bytes; }
  Line line() const { return {plane(0), plane(1), plane(2)}; }
};

}  // namespace loaderd
