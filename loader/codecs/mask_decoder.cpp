#include "loader/codecs/mask_decoder.hpp"

#include <algorithm>
#include <cmath>

#include "loader/codecs/raster_codecs.hpp"
#include "loader/error.hpp"

namespace loaderd {
namespace {

// A fixed length, which the compiler turns into vector code.
constexpr int kRunPixels = 16;

void widen(const uint8_t* __restrict bytes, int width, uint16_t* __restrict classes) {
  int x = 0;
  for (; x + kRunPixels <= width; x += kRunPixels) std::copy_n(bytes + x, kRunPixels, classes + x);
  std::copy(bytes + x, bytes + width, classes + x);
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
  for (int y = 0; y < mask.size().height; ++y) {
    if (orientation.is_upright() && raster.is_plain_bytes() && raster.samples == 1) {
      widen(raster.row(y), stored.width, mask.row(y));
      continue;
    }
    for (int x = 0; x < mask.size().width; ++x) {
      const Box pixel = orientation.stored_box({x, y, 1, 1}, stored);
      mask.row(y)[x] = class_at(raster, pixel.left, pixel.top);
    }
  }
}

}  // namespace loaderd
