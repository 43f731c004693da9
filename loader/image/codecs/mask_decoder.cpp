#include "loader/image/codecs/mask_decoder.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "loader/base/error.hpp"
#include "loader/image/codecs/raster_codecs.hpp"
#include "loader/image/codecs/samples.hpp"

namespace loaderd {
namespace {

// A fixed length, which the compiler turns into vector code.
constexpr int kRunPixels = 16;

void widen(const uint8_t* __restrict bytes, int width, uint16_t* __restrict classes) {
  int x = 0;
  for (; x + kRunPixels <= width; x += kRunPixels) std::copy_n(bytes + x, kRunPixels, classes + x);
  std::copy(bytes + x, bytes + width, classes + x);
}

void read_row(const Raster& raster, int y, Scratch<uint8_t>& unpacked, uint16_t* classes) {
  const int width = raster.size.width;
  if (raster.bits <= 8) {
    widen(unpack_row(raster, {0, y, width, 1}, unpacked), width, classes);
  } else if (raster.order == std::endian::native) {
    std::memcpy(classes, raster.row(y), width * sizeof(uint16_t));
  } else {
    swab(raster.row(y), classes, width * ssize_t{sizeof(uint16_t)});
  }
}

uint16_t class_at(const Raster& raster, int x, int y) {
  if (raster.number == Raster::Number::unsigned_integer) return raster.sample(x, y, 0);
  const double value = raster.value(x, y);
  if (!(value >= 0 && value <= UINT16_MAX && value == std::floor(value))) {
    fail(ErrorKind::data, "the mask holds {}, but class numbers are whole and from 0 to 65535",
         value);
  }
  return static_cast<uint16_t>(value);
}

}  // namespace

void decode_mask(Bytes file, Mask& mask) {
  const std::unique_ptr<RasterCodec> codec = make_raster_codec(identify_format(file));
  if (!codec) {
    fail(ErrorKind::data,
         "the mask is a JPEG file, whose compression changes class numbers; save the original as "
         "a palette or grey PNG");
  }
  const Size stored = codec->open(file);
  const Raster raster = codec->read();
  if (raster.color != Raster::Color::grey && raster.color != Raster::Color::indexed) {
    fail(ErrorKind::data,
         "the mask holds colours, not class numbers; map each colour to its class and save it as a "
         "palette or grey PNG");
  }
  const Orientation orientation = codec->orientation();
  mask.reset(orientation.upright_size(stored));
  const bool in_rows = orientation.is_upright() && raster.samples == 1 &&
                       raster.number == Raster::Number::unsigned_integer;
  Scratch<uint8_t> unpacked;
  for (int y = 0; y < mask.size().height; ++y) {
    if (in_rows) {
      read_row(raster, y, unpacked, mask.row(y));
      continue;
    }
    for (int x = 0; x < mask.size().width; ++x) {
      const Box pixel = orientation.stored_box({x, y, 1, 1}, stored);
      mask.row(y)[x] = class_at(raster, pixel.left, pixel.top);
    }
  }
}

}  // namespace loaderd
