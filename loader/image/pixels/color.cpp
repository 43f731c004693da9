#include "loader/image/pixels/color.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/image/pixels/color.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "loader/image/pixels/level_lanes-inl.hpp"

// Rows are processed in whole vectors, which run over into the slack of the source and the padding
// of the result.
HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {
namespace {

HWY_INLINE Ints luma(const Rows& source, int x, int y) {
  const auto weighted = [&](int channel, int weight) HWY_ATTR {
    return load(source.row(channel, y) + x) * hn::Set(kInts, weight);
  };
  return hn::ShiftRight<16>(weighted(0, 19595) + weighted(1, 38470) + weighted(2, 7471) +
                            hn::Set(kInts, 1 << 15));
}

// Pillow's Image.blend: in float32, then rounded half up.
HWY_INLINE void blend(Ints lacking, const uint8_t* bytes, float factor, uint8_t* result) {
  const auto value = hn::ConvertTo(kFloats, lacking) +
                     hn::Set(kFloats, factor) * hn::ConvertTo(kFloats, load(bytes) - lacking);
  const auto raised = hn::Min(value + hn::Set(kFloats, 0.5F), hn::Set(kFloats, 255));
  hn::StoreU(hn::DemoteTo(kBytes, hn::ConvertTo(kInts, raised)), kBytes, result);
}

// ImageFilter.SMOOTH gives the middle a weight of 5 in 13. Its float sum is never near a tie, so
// whole numbers give the same byte.
HWY_INLINE Ints smooth(const uint8_t* middle, ptrdiff_t stride) {
  const auto three = [](const uint8_t* at)
                         HWY_ATTR { return load(at - 1) + load(at) + load(at + 1); };
  const Ints sum = three(middle - stride) + three(middle) + three(middle + stride) +
                   hn::ShiftLeft<2>(load(middle));
  return hn::ShiftRight<16>((sum + hn::Set(kInts, 13 / 2)) * hn::Set(kInts, (1 << 16) / 13 + 1));
}

}  // namespace

int64_t sum_luma(const Rows source) {
  int64_t sum = 0;
  for (int y = 0; y < source.size.height; ++y) {
    for (int x = 0; x < source.size.width;) {
      constexpr int kPixelsPerSum = 1 << 20;  // few enough for 32 bits
      Ints sums = hn::Zero(kInts);
      for (const int end = std::min(source.size.width, x + kPixelsPerSum); x < end;
           x += hn::Lanes(kInts)) {
        sums += hn::IfThenElseZero(hn::FirstN(kInts, std::min<size_t>(end - x, hn::Lanes(kInts))),
                                   luma(source, x, y));
      }
      sum += hn::GetLane(hn::SumOfLanes(kInts, sums));
    }
  }
  return sum;
}

void blend_with_level(const Rows source, int level, float factor, const Image& result) {
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int y = 0; y < source.size.height; ++y) {
      const uint8_t* from = source.row(channel, y);
      uint8_t* to = result.row(channel, y);
      for (int x = 0; x < source.size.width; x += hn::Lanes(kInts)) {
        blend(hn::Set(kInts, level), from + x, factor, to + x);
      }
    }
  }
}

void blend_with_grey(const Rows source, float factor, const Image& result) {
  for (int y = 0; y < source.size.height; ++y) {
    const std::array to{result.row(0, y), result.row(1, y), result.row(2, y)};
    for (int x = 0; x < source.size.width; x += hn::Lanes(kInts)) {
      const Ints grey = luma(source, x, y);
      for (int channel = 0; channel < kChannels; ++channel) {
        blend(grey, source.row(channel, y) + x, factor, to[channel] + x);
      }
    }
  }
}

void write_grey(const Rows source, const Image& result) {
  for (int y = 0; y < source.size.height; ++y) {
    uint8_t* to = result.row(0, y);
    for (int x = 0; x < source.size.width; x += hn::Lanes(kInts)) {
      hn::StoreU(hn::DemoteTo(kBytes, luma(source, x, y)), kBytes, to + x);
    }
    for (int channel = 1; channel < kChannels; ++channel)
      std::memcpy(result.row(channel, y), to, source.size.width);
  }
}

void blend_two(const Rows first, const Rows second, float weight, const Image& result) {
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int y = 0; y < first.size.height; ++y) {
      for (int x = 0; x < first.size.width; x += hn::Lanes(kInts)) {
        blend(load(first.row(channel, y) + x), second.row(channel, y) + x, weight,
              result.row(channel, y) + x);
      }
    }
  }
}

// The outermost pixels are not smoothed, and so stay as they are.
void blend_with_smooth(const Rows source, float factor, const Image& result) {
  const int width = source.size.width;
  const int height = source.size.height;
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int y = 0; y < height; ++y) {
      const uint8_t* from = source.row(channel, y);
      uint8_t* to = result.row(channel, y);
      if (y == 0 || y == height - 1) {
        std::memcpy(to, from, width);
        continue;
      }
      // The last vector may run into the next row, which is written later.
      for (int x = 1; x < width - 1; x += hn::Lanes(kInts)) {
        blend(smooth(from + x, source.stride), from + x, factor, to + x);
      }
      to[0] = from[0];
      to[width - 1] = from[width - 1];
    }
  }
}

}  // namespace loaderd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace loaderd {
namespace {

HWY_EXPORT(sum_luma);
HWY_EXPORT(blend_with_level);
HWY_EXPORT(blend_with_grey);
HWY_EXPORT(blend_with_smooth);
HWY_EXPORT(blend_two);
HWY_EXPORT(write_grey);

int mean_luma(const Rows& source) {
  const int64_t pixels = source.size.pixels();
  return static_cast<int>((HWY_DYNAMIC_DISPATCH(sum_luma)(source) + pixels / 2) / pixels);
}

}  // namespace

void enhance(const Rows& source, Quality quality, float factor, Image& result) {
  result.reset(source.size);
  switch (quality) {
    case Quality::brightness:
      return HWY_DYNAMIC_DISPATCH(blend_with_level)(source, 0, factor, result);
    case Quality::contrast:
      return HWY_DYNAMIC_DISPATCH(blend_with_level)(source, mean_luma(source), factor, result);
    case Quality::saturation:
      if (factor == 0) return HWY_DYNAMIC_DISPATCH(write_grey)(source, result);
      return HWY_DYNAMIC_DISPATCH(blend_with_grey)(source, factor, result);
    case Quality::sharpness:
      return HWY_DYNAMIC_DISPATCH(blend_with_smooth)(source, factor, result);
  }
}

void blend_images(const Rows& first, const Rows& second, float weight, Image& result) {
  result.reset(first.size);
  HWY_DYNAMIC_DISPATCH(blend_two)(first, second, weight, result);
}

void permute_channels(const Rows& source, std::array<int, kChannels> order, Image& result) {
  Rows permuted = source;
  for (int channel = 0; channel < kChannels; ++channel) {
    permuted.planes[channel] = source.planes[order[channel]];
  }
  result.reset(source.size);
  result.write(permuted);
}

}  // namespace loaderd
#endif
