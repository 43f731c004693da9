#include "loader/codecs/raster.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/codecs/raster.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Splits RGB or RGBA pixels into planes. Returns false, with nothing done, if they are fewer than a
// vector: they may end where the file does, so the last vector overlaps the one before.
bool split_channels(const uint8_t* pixels, int samples, int width, uint8_t* const* planes) {
  const hn::ScalableTag<uint8_t> tag;
  const int lanes = hn::Lanes(tag);
  if (width < lanes) return false;
  for (int done = 0; done < width; done += lanes) {
    const int x = std::min(done, width - lanes);
    hn::Vec<decltype(tag)> red, green, blue, alpha;
    if (samples == kChannels) {
      hn::LoadInterleaved3(tag, pixels + x * samples, red, green, blue);
    } else {
      hn::LoadInterleaved4(tag, pixels + x * samples, red, green, blue, alpha);
    }
    hn::StoreU(red, tag, planes[0] + x);
    hn::StoreU(green, tag, planes[1] + x);
    hn::StoreU(blue, tag, planes[2] + x);
  }
  return true;
}

}  // namespace loaderd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace loaderd {
namespace {

HWY_EXPORT(split_channels);

constexpr int kBandRows = 16;

using Color = Raster::Color;
using Planes = std::array<uint8_t*, kChannels>;

// An unsigned sample as a byte, rounded as Pillow does. Deep grey is scaled to 16 bits and then cut
// to its high byte, where Pillow would clip it to white.
uint8_t level(const Raster& raster, uint32_t sample) {
  if (raster.full_scale == 0) {
    return raster.bits >= 8 ? sample >> (raster.bits - 8) : sample * 255 / ((1 << raster.bits) - 1);
  }
  const double share = std::min(1.0, static_cast<double>(sample) / raster.full_scale);
  const bool deep_grey = raster.color == Color::grey && raster.bits > 8;
  return deep_grey ? std::lrint(share * 65535) >> 8 : std::lrint(share * 255);
}

// Signed and floating-point samples have no white of their own, and Pillow clips them.
uint8_t grey_at(const Raster& raster, int x, int y) {
  if (raster.number == Raster::Number::unsigned_integer)
    return level(raster, raster.sample(x, y, 0));
  const double value = raster.value(x, y);
  return value > 0 ? static_cast<uint8_t>(std::min(value, 255.0)) : 0;
}

uint8_t color_at(const Raster& raster, int x, int y, int channel) {
  const int value = level(raster, raster.sample(x, y, channel));
  if (raster.color == Color::rgb || raster.color == Color::bgr) return value;
  const int fourth = level(raster, raster.sample(x, y, kChannels));
  if (raster.color == Color::premultiplied_rgb) {
    return fourth == 0 ? 0 : std::min(255, value * 255 / fourth);
  }
  const int brightness = 255 - fourth;
  const int ink = value * brightness + 128;
  return brightness - ((ink + (ink >> 8)) >> 8);
}

void convert_grey(const Raster& raster, Box row, uint8_t* plane) {
  if (raster.is_plain_bytes() && raster.samples == 1) {
    std::memcpy(plane, raster.row(row.top) + row.left, row.width);
    return;
  }
  for (int x = 0; x < row.width; ++x) plane[x] = grey_at(raster, row.left + x, row.top);
}

void convert_indexed(const Raster& raster, Box row, Planes planes) {
  const Palette& palette = *raster.palette;
  const bool plain = raster.is_plain_bytes() && raster.samples == 1;
  const uint8_t* indices = raster.row(row.top);
  for (int x = 0; x < row.width; ++x) {
    const auto [red, green, blue] =
        palette[plain ? indices[row.left + x] : raster.sample(row.left + x, row.top, 0)];
    planes[0][x] = red;
    planes[1][x] = green;
    planes[2][x] = blue;
  }
}

void convert_color(const Raster& raster, Box row, Planes planes) {
  if (raster.color == Color::bgr) std::swap(planes[0], planes[2]);
  const bool only_splits = raster.color == Color::rgb || raster.color == Color::bgr;
  if (only_splits && raster.is_plain_bytes() && raster.samples <= 4) {
    const uint8_t* pixels = raster.row(row.top) + row.left * raster.samples;
    if (HWY_DYNAMIC_DISPATCH(split_channels)(pixels, raster.samples, row.width, planes.data()))
      return;
  }
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int x = 0; x < row.width; ++x) {
      planes[channel][x] = color_at(raster, row.left + x, row.top, channel);
    }
  }
}

}  // namespace

double Raster::value(int x, int y) const {
  const uint32_t stored = sample(x, y, 0);
  if (number == Number::floating) return std::bit_cast<float>(stored);
  if (number == Number::unsigned_integer) return stored;
  return bits == 16 ? static_cast<int16_t>(stored) : static_cast<int32_t>(stored);
}

DecodePath RasterCodec::decode(Box window, RowSink& sink) {
  const Raster raster = read();
  for (int top = window.top; top < window.bottom(); top += kBandRows) {
    band_.reset({window.width, std::min(kBandRows, window.bottom() - top)});
    for (int y = 0; y < band_.size().height; ++y) {
      const Box row{window.left, top + y, window.width, 1};
      const Planes planes{band_.row(0, y), band_.row(1, y), band_.row(2, y)};
      if (raster.color == Color::grey) {
        convert_grey(raster, row, planes[0]);
      } else if (raster.color == Color::indexed) {
        convert_indexed(raster, row, planes);
      } else {
        convert_color(raster, row, planes);
      }
    }
    Rows rows = band_.rows();
    if (raster.color == Color::grey) rows.planes.fill(rows.planes[0]);
    sink.write(rows);
  }
  return DecodePath::other_format;
}

}  // namespace loaderd
#endif
