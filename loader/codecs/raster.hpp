#pragma once

#include <array>

#include "loader/codecs/codec.hpp"

namespace loaderd {

// The colour of each index, a channel at a time.
using Palette = std::array<std::array<uint8_t, 256>, kChannels>;

// Levels from black to white for samples up to `max_value`, which is under 256.
Palette grey_palette(int max_value);

// A view of a whole picture with interleaved samples, as format libraries deliver it.
struct Raster {
  const uint8_t* data = nullptr;
  ptrdiff_t stride = 0;
  Size size;
  // One or two are grey or an index, three or more are RGB. Further samples, such as alpha, are
  // dropped.
  int samples = 1;
  // Under 8, a byte starts at its high bit and `palette` is set. 16 is in the host's byte order.
  int bits = 8;
  const Palette* palette = nullptr;

  bool has_color_samples() const { return samples >= kChannels; }
  unsigned sample(int x, int y, int index) const {
    const uint8_t* row = data + y * stride;
    const size_t position = static_cast<size_t>(x) * samples + index;
    if (bits == 16) return reinterpret_cast<const uint16_t*>(row)[position];
    const size_t bit = position * bits;
    return (row[bit / 8] >> (8 - bits - bit % 8)) & ((1U << bits) - 1);
  }
};

// A codec for a format that is decoded whole, so that damage anywhere shows for any window.
class RasterCodec : public Codec {
 public:
  DecodePath decode(Box window, RowSink& sink) final;
  // The picture of the open file, valid until the next `open`.
  virtual Raster read() = 0;

 private:
  Image band_;
};

}  // namespace loaderd
