#pragma once

#include <array>

#include "loader/base/byte_order.hpp"
#include "loader/base/bytes.hpp"
#include "loader/image/codecs/codec.hpp"
#include "loader/image/codecs/orientation.hpp"

namespace loaderd {

using Palette = std::array<Rgb, 256>;

// A view of a whole picture with interleaved samples, as its format has them.
struct Raster {
  // What a pixel's first samples are. Further ones, such as alpha, are dropped.
  enum class Color { grey, indexed, rgb, bgr, premultiplied_rgb, cmyk };
  // Only grey samples can be other than unsigned.
  enum class Number { unsigned_integer, signed_integer, floating };

  const uint8_t* data = nullptr;
  ptrdiff_t stride = 0;
  Size size;
  Color color = Color::grey;
  int samples = 1;
  int bits = 8;  // 1, 2, 4, 8, 16 or 32; a byte is filled from its high bit
  std::endian order = std::endian::native;
  Number number = Number::unsigned_integer;
  uint32_t full_scale = 0;  // the brightest value, if the file states one
  bool inverted = false;    // stored with zero for white
  const Palette* palette = nullptr;

  const uint8_t* row(int y) const { return data + y * stride; }

  uint32_t sample(int x, int y, int index) const {
    const size_t bit = (static_cast<size_t>(x) * samples + index) * bits;
    const uint8_t* start = row(y) + bit / 8;
    if (bits == 16) return load<uint16_t>(start, order);
    if (bits == 32) return load<uint32_t>(start, order);
    return ((inverted ? ~*start : *start) >> (8 - bits - bit % 8)) & ((1U << bits) - 1);
  }
  // A pixel's first sample, whatever kind of number it is.
  double value(int x, int y) const;
};

// A codec for a format that is decoded whole, so that damage anywhere shows for any window.
class RasterCodec : public Codec {
 public:
  DecodePath decode(Box window, RowSink& sink) final;
  // The picture of the open file, valid until the next `open`.
  virtual Raster read() = 0;
  // A turn that belongs to the format, and so is applied whether or not EXIF is asked for.
  virtual Orientation orientation() const { return {}; }

 protected:
  // For `load_truncated`: the whole rows among the `stored` bytes, and `blank` bytes for the rest.
  const uint8_t* complete_rows(Bytes stored, size_t stride, size_t rows, uint8_t blank = 0);

 private:
  Scratch<uint8_t> completed_;
  Image band_;
};

}  // namespace loaderd
