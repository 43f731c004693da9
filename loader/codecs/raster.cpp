#include "loader/codecs/raster.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/codecs/raster.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Splits whole vectors of RGB or RGBA pixels into planes, and returns how many pixels it did.
int split_channels(const uint8_t* pixels, int samples, int width, uint8_t* const* planes) {
  const hn::ScalableTag<uint8_t> tag;
  const int lanes = hn::Lanes(tag);
  int x = 0;
  for (; x + lanes <= width; x += lanes) {
    hn::Vec<decltype(tag)> red, green, blue, alpha;
    if (samples == kChannels) {
      hn::LoadInterleaved3(tag, pixels + x * samples, red, green, blue);
    } else {
      hn::LoadInterleaved4(tag, pixels + x * samples, red, green, blue, alpha);
    }
    hn::Store(red, tag, planes[0] + x);
    hn::Store(green, tag, planes[1] + x);
    hn::Store(blue, tag, planes[2] + x);
  }
  return x;
}

}  // namespace loaderd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace loaderd {
namespace {

HWY_EXPORT(split_channels);

constexpr int kBandRows = 16;

void convert_row(const Raster& raster, int left, int y, int width, uint8_t* const* planes) {
  const uint8_t* bytes = raster.data + y * raster.stride + ptrdiff_t{left} * raster.samples;
  if (raster.palette) {
    for (int x = 0; x < width; ++x) {
      const unsigned index = raster.sample(left + x, y, 0);
      for (int channel = 0; channel < kChannels; ++channel) {
        planes[channel][x] = (*raster.palette)[channel][index];
      }
    }
    return;
  }
  int done = 0;
  if (raster.bits == 8 && raster.samples == 1) {
    std::memcpy(planes[0], bytes, width);
    return;
  }
  if (raster.bits == 8 && (raster.samples == 3 || raster.samples == 4)) {
    done = HWY_DYNAMIC_DISPATCH(split_channels)(bytes, raster.samples, width, planes);
  }
  for (int channel = 0; channel < (raster.has_color_samples() ? kChannels : 1); ++channel) {
    for (int x = done; x < width; ++x) {
      planes[channel][x] = raster.sample(left + x, y, channel) >> (raster.bits - 8);
    }
  }
}

}  // namespace

Palette grey_palette(int max_value) {
  Palette palette{};
  for (auto& levels : palette) {
    for (int value = 0; value <= max_value; ++value) levels[value] = value * 255 / max_value;
  }
  return palette;
}

DecodePath RasterCodec::decode(Box window, RowSink& sink) {
  const Raster raster = read();
  for (int top = window.top; top < window.bottom(); top += kBandRows) {
    band_.reset({window.width, std::min(kBandRows, window.bottom() - top)});
    for (int y = 0; y < band_.size().height; ++y) {
      uint8_t* const planes[] = {band_.row(0, y), band_.row(1, y), band_.row(2, y)};
      convert_row(raster, window.left, top + y, window.width, planes);
    }
    Rows rows = band_.rows();
    if (!raster.palette && !raster.has_color_samples()) rows.planes.fill(rows.planes[0]);
    sink.write(rows);
  }
  return DecodePath::other_format;
}

}  // namespace loaderd
#endif
