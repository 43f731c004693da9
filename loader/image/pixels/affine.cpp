#include "loader/image/pixels/affine.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "loader/image/pixels/byte_gather.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/image/pixels/affine.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
namespace {

// Pillow's bytes depend on the rounding of its doubles.
constexpr hn::CappedTag<double, 8> kDoubles;
constexpr hn::RebindToSigned<decltype(kDoubles)> kLongs;
constexpr hn::Rebind<int32_t, decltype(kDoubles)> kInts;
constexpr hn::Rebind<uint8_t, decltype(kDoubles)> kBytes;
using Doubles = hn::Vec<decltype(kDoubles)>;
using Longs = hn::Vec<decltype(kLongs)>;

HWY_INLINE Doubles all(double value) { return hn::Set(kDoubles, value); }

// Truncates, and clamps to the range of a byte.
HWY_INLINE void store(Doubles values, uint8_t* bytes) {
  hn::StoreU(hn::DemoteTo(kBytes, hn::DemoteTo(kInts, values)), kBytes, bytes);
}

// A part of a picture, with one word a pixel, so that one load fetches all channels. Its edges are
// repeated as far out as a filter reaches.
struct Packed {
  static constexpr int kBorder = 2;

  const int32_t* origin;
  int stride;
  Box part;
  Size whole;
};

Packed pack(const Rows& picture, Box part, Scratch<uint8_t>& working) {
  const Rows source = picture.crop(part);
  const auto [width, height] = source.size;
  constexpr int kBorder = Packed::kBorder;
  const int stride = width + 2 * kBorder;
  const hn::CappedTag<uint8_t, kCacheLineBytes> tag;
  const size_t words = static_cast<size_t>(stride) * (height + 2 * kBorder) + kCacheLineBytes;
  auto* origin =
      reinterpret_cast<int32_t*>(working.reserve(words * sizeof(int32_t))) + kBorder * (stride + 1);
  for (int y = -kBorder; y < height + kBorder; ++y) {
    const Rows line = source.crop({0, std::clamp(y, 0, height - 1), width, 1});
    int32_t* row = origin + ptrdiff_t{y} * stride;
    for (int x = 0; x < width; x += hn::Lanes(tag)) {
      hn::StoreInterleaved4(hn::LoadU(tag, line.planes[0] + x), hn::LoadU(tag, line.planes[1] + x),
                            hn::LoadU(tag, line.planes[2] + x), hn::Zero(tag), tag,
                            reinterpret_cast<uint8_t*>(row + x));
    }
    std::fill_n(row - kBorder, kBorder, row[0]);
    std::fill_n(row + width, kBorder, row[width - 1]);
  }
  return {origin, stride, part, picture.size};
}

// Holds every pixel of the source that `tile` of the result can depend on, and one at least.
Box source_of(Box tile, const Affine& affine, Size size) {
  Point low{INFINITY, INFINITY};
  Point high{-INFINITY, -INFINITY};
  for (const double x : {tile.left, tile.right()}) {
    for (const double y : {tile.top, tile.bottom()}) {
      // Past the horizon, the corners no longer enclose the tile's places.
      if (affine.divisor.at(x, y) <= 0) return Box::whole(size);
      const Point corner = affine.at({x, y});
      low = {std::min(low.x, corner.x), std::min(low.y, corner.y)};
      high = {std::max(high.x, corner.x), std::max(high.y, corner.y)};
    }
  }
  const auto inside = [](double place, int length) {
    return static_cast<int>(std::clamp(place, 0.0, length - 1.0));
  };
  constexpr int kMargin = Packed::kBorder + 1;
  const int left = inside(low.x - kMargin, size.width);
  const int top = inside(low.y - kMargin, size.height);
  return {left, top, inside(high.x + kMargin, size.width) + 1 - left,
          inside(high.y + kMargin, size.height) + 1 - top};
}

HWY_INLINE Doubles byte_of(Longs words, int byte) {
  const Longs value = hn::ShiftRightSame(words, 8 * byte) & hn::Set(kLongs, 0xFF);
#if HWY_TARGET <= HWY_AVX3 && HWY_ARCH_X86
  return hn::ConvertTo(kDoubles, value);
#else
  // The low bits of 2^52 count in ones.
  return (hn::BitCast(kDoubles, value) | all(0x1p52)) - all(0x1p52);
#endif
}

HWY_INLINE Doubles interpolate(const Doubles (&taps)[1], Doubles /*zero*/) { return taps[0]; }

HWY_INLINE Doubles interpolate(const Doubles (&taps)[2], Doubles offset) {
  return taps[0] + (taps[1] - taps[0]) * offset;
}

HWY_INLINE Doubles interpolate(const Doubles (&taps)[4], Doubles offset) {
  const Doubles linear = taps[2] - taps[0];
  const Doubles square = all(2) * (taps[0] - taps[1]) + taps[2] - taps[3];
  const Doubles cube = taps[1] - taps[0] - taps[2] + taps[3];
  return taps[1] + offset * (linear + offset * (square + offset * cube));
}

// A vector of places in the source, and where their pixels go.
struct Points {
  Doubles x, y;
  hn::Mask<decltype(kDoubles)> inside;
  std::array<uint8_t*, kChannels> results;
};

// In bytes.
HWY_INLINE Longs offsets_in(const Packed& source, Doubles x, Doubles y, const Points& at) {
  const Doubles index = (hn::Floor(y) - all(source.part.top)) * all(source.stride) +
                        (hn::Floor(x) - all(source.part.left));
  return hn::ShiftLeft<2>(
      hn::PromoteTo(kLongs, hn::DemoteTo(kInts, hn::IfThenElseZero(at.inside, index))));
}

// Two neighbouring pixels for each lane. Before AVX-512, separate loads are faster than a gather.
HWY_INLINE Longs fetch_pairs(const int32_t* origin, Longs offsets) {
#if HWY_TARGET == HWY_AVX2
  HWY_ALIGN int64_t places[4];
  hn::Store(offsets, kLongs, places);
  const auto pair = [&](int lane) HWY_ATTR {
    int64_t words = 0;
    std::memcpy(&words, reinterpret_cast<const char*>(origin) + places[lane], sizeof words);
    return words;
  };
  return Longs{_mm256_setr_epi64x(pair(0), pair(1), pair(2), pair(3))};
#else
  return hn::GatherOffset(kLongs, reinterpret_cast<const int64_t*>(origin), offsets);
#endif
}

HWY_INLINE void sample_nearest(const Packed& source, const Points& at, Rgb fill) {
  const Longs words = fetch_pairs(source.origin, offsets_in(source, at.x, at.y, at));
  for (int channel = 0; channel < kChannels; ++channel) {
    store(hn::IfThenElse(at.inside, byte_of(words, channel), all(fill[channel])),
          at.results[channel]);
  }
}

// A side has one tap if every place lies on a pixel's centre along it, where the others weigh
// nothing.
template <int kAcross, int kDown>
HWY_INLINE void sample_smoothly(const Packed& source, const Points& at, Rgb fill) {
  const Doubles x = at.x - all(0.5);
  const Doubles y = at.y - all(0.5);
  const Longs offsets = offsets_in(source, x, y, at);
  const int32_t* first_tap = source.origin - (kDown - 1) / 2 * source.stride - (kAcross - 1) / 2;
  Doubles rows[kChannels][kDown];
  HWY_UNROLL(4)
  for (int row = 0; row < kDown; ++row) {
    Doubles taps[kChannels][kAcross];
    HWY_UNROLL(4)
    for (int tap = 0; tap < kAcross; tap += 2) {
      const Longs words = fetch_pairs(first_tap + row * source.stride + tap, offsets);
      HWY_UNROLL(3)
      for (int channel = 0; channel < kChannels; ++channel) {
        taps[channel][tap] = byte_of(words, channel);
        if constexpr (kAcross > 1)
          taps[channel][tap + 1] = byte_of(words, sizeof(int32_t) + channel);
      }
    }
    HWY_UNROLL(3)
    for (int channel = 0; channel < kChannels; ++channel) {
      rows[channel][row] = interpolate(taps[channel], x - hn::Floor(x));
    }
  }
  HWY_UNROLL(3)
  for (int channel = 0; channel < kChannels; ++channel) {
    const Doubles value = interpolate(rows[channel], y - hn::Floor(y));
    store(hn::IfThenElse(at.inside, value, all(fill[channel])), at.results[channel]);
  }
}

// With one tap on both sides, it takes the nearest pixel.
template <int kAcross, int kDown>
void transform_in_doubles(const Packed source, const Affine affine, Rgb fill, Box tile,
                          const Image& result) {
  const auto [width, height] = source.whole;
  const bool divides = affine.has_perspective();
  for (int y = tile.top; y < tile.bottom(); ++y) {
    const std::array rows{result.row(0, y), result.row(1, y), result.row(2, y)};
    Doubles centres = hn::Iota(kDoubles, 0) + all(tile.left + 0.5);
    for (int x = tile.left; x < tile.right();
         x += hn::Lanes(kDoubles), centres += all(hn::Lanes(kDoubles))) {
      const auto coordinate = [&](const AffineRow& row) HWY_ATTR {
        return all(row.per_x) * centres + all(row.per_y * (y + 0.5)) + all(row.offset);
      };
      Points at{
          coordinate(affine.x), coordinate(affine.y), {}, {rows[0] + x, rows[1] + x, rows[2] + x}};
      if (divides) {
        at.x /= coordinate(affine.divisor);
        at.y /= coordinate(affine.divisor);
      }
      at.inside = hn::And(hn::And(at.x >= all(0), at.y >= all(0)),
                          hn::And(at.x < all(width), at.y < all(height)));
      // Lanes past the end of the row may point outside the packed part.
      at.inside = hn::And(at.inside, centres < all(tile.right()));
      if (!hn::AllFalse(kDoubles, at.inside)) {
        if constexpr (kAcross * kDown == 1) {
          sample_nearest(source, at, fill);
        } else {
          sample_smoothly<kAcross, kDown>(source, at, fill);
        }
        continue;
      }
      for (int channel = 0; channel < kChannels; ++channel)
        store(all(fill[channel]), at.results[channel]);
    }
  }
}

// A place in the source in 32.32 fixed point, which moves along a row of the result.
struct Walk {
  Walk(const AffineRow& row, int x, int y)
      : step(fixed(row.per_x)),
        place(fixed(row.per_x / 2 + row.per_y * (y + 0.5) + row.offset) + step * x) {}

  static int64_t fixed(double value) { return static_cast<int64_t>(value * 0x1p32); }
  int64_t pixel(int64_t steps) const { return (place + steps * step) >> 32; }
  bool is_within(int length, int64_t steps) const {
    return static_cast<uint64_t>(pixel(steps)) < static_cast<uint64_t>(length);
  }

  int64_t step;
  int64_t place;
};

// With one tap a pixel, scalar loads are faster than gathers.
HWY_INLINE void fetch_nearest(const Packed& source, Walk across, Walk down, int32_t fill,
                              std::span<int32_t> words) {
  across.place -= int64_t{source.part.left} << 32;
  down.place -= int64_t{source.part.top} << 32;
  const auto is_inside = [&](int64_t x) {
    return across.is_within(source.part.width, x) && down.is_within(source.part.height, x);
  };
  const auto word = [&](int64_t x) {
    return source.origin[down.pixel(x) * source.stride + across.pixel(x)];
  };
  const int64_t count = std::ssize(words);
  if (is_inside(0) && is_inside(count - 1)) {
    HWY_UNROLL(4)
    for (int64_t x = 0; x < count; ++x) words[x] = word(x);
  } else {
    for (int64_t x = 0; x < count; ++x) words[x] = is_inside(x) ? word(x) : fill;
  }
}

void transform_nearest(const Packed source, const Affine affine, Rgb fill, Box tile,
                       const Image& result) {
  const hn::CappedTag<uint8_t, kCacheLineBytes> tag;
  const int32_t fill_word = fill[0] | fill[1] << 8 | fill[2] << 16;
  std::array<int32_t, kCacheLineBytes> words{};
  for (int y = tile.top; y < tile.bottom(); ++y) {
    for (int x = tile.left; x < tile.right(); x += std::ssize(words)) {
      fetch_nearest(source, Walk(affine.x, x, y), Walk(affine.y, x, y), fill_word,
                    std::span(words).first(std::min<size_t>(words.size(), tile.right() - x)));
      for (size_t lane = 0; lane < words.size(); lane += hn::Lanes(tag)) {
        hn::Vec<decltype(tag)> red, green, blue, unused;
        hn::LoadInterleaved4(tag, reinterpret_cast<uint8_t*>(&words[lane]), red, green, blue,
                             unused);
        hn::Store(red, tag, result.row(0, y) + x + lane);
        hn::Store(green, tag, result.row(1, y) + x + lane);
        hn::Store(blue, tag, result.row(2, y) + x + lane);
      }
    }
  }
}

template <int kTaps>
auto smooth_transform(const Affine& affine) {
  const bool keeps_rows = affine.y == Affine().y && !affine.has_perspective();
  const bool keeps_columns = affine.x == Affine().x && !affine.has_perspective();
  return keeps_rows      ? transform_in_doubles<kTaps, 1>
         : keeps_columns ? transform_in_doubles<1, kTaps>
                         : transform_in_doubles<kTaps, kTaps>;
}

}  // namespace

// Tile by tile, so that the packed pixels stay in the cache however the rows slant.
void transform_in_lanes(const Rows& source, const Affine& affine, Filter filter, Rgb fill,
                        bool steps_in_fixed_point, Scratch<uint8_t>& working, const Image& result) {
  constexpr int kTileSide = 256;
  const auto [width, height] = result.size();
  for (int top = 0; top < height; top += kTileSide) {
    for (int left = 0; left < width; left += kTileSide) {
      const Box tile{left, top, std::min(kTileSide, width - left),
                     std::min(kTileSide, height - top)};
      const Packed packed = pack(source, source_of(tile, affine, source.size), working);
      const auto transform = filter == Filter::bicubic    ? smooth_transform<4>(affine)
                             : filter == Filter::bilinear ? smooth_transform<2>(affine)
                             : steps_in_fixed_point       ? transform_nearest
                                                          : transform_in_doubles<1, 1>;
      transform(packed, affine, fill, tile, result);
    }
  }
}

}  // namespace loaderd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace loaderd {
namespace {

HWY_EXPORT(transform_in_lanes);

// Pillow's nearest sampling steps in 16.16 fixed point from the first pixel's centre, if the
// corners fit. Doubles hold those sums exactly.
std::optional<Affine> in_fixed_point(const Affine& affine, Size size) {
  const auto fits = [&](const AffineRow& row) {
    const double across = size.width * row.per_x;
    const double down = size.height * row.per_y;
    return std::ranges::all_of(std::array{0.0, across, down, across + down}, [&](double corner) {
      return std::abs(corner + row.offset) < 0x1p15;
    });
  };
  const auto round = [](double value) { return std::floor(value * 0x1p16 + 0.5) * 0x1p-16; };
  const auto round_row = [&](const AffineRow& row) {
    const double first = round(row.offset + row.per_x / 2 + row.per_y / 2);
    return AffineRow{round(row.per_x), round(row.per_y),
                     first - round(row.per_x) / 2 - round(row.per_y) / 2};
  };
  if (affine.has_perspective() || !fits(affine.x) || !fits(affine.y)) return std::nullopt;
  return Affine{round_row(affine.x), round_row(affine.y)};
}

// Along each side Pillow keeps a running sum, if nothing turns or slants.
void scale_nearest(const Rows& source, const Affine& affine, Rgb fill, const Image& result) {
  const auto walk = [](double step, double offset, int count, int length) {
    std::vector<int> sources(count);
    double place = offset + step / 2;
    for (int& each : sources) {
      each = place >= 0 && place < length ? static_cast<int>(place) : -1;
      place += step;
    }
    return sources;
  };
  const auto [width, height] = result.size();
  const std::vector columns = walk(affine.x.per_x, affine.x.offset, width, source.size.width);
  const std::vector rows = walk(affine.y.per_y, affine.y.offset, height, source.size.height);
  const auto is_inside = [](int column) { return column >= 0; };
  const std::span inner(std::ranges::find_if(columns, is_inside),
                        std::ranges::count_if(columns, is_inside));
  const ptrdiff_t first = inner.data() - columns.data();
  const ByteGather gather(inner);
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int y = 0; y < height; ++y) {
      uint8_t* to = result.row(channel, y);
      if (rows[y] < 0) {
        std::fill_n(to, width, fill[channel]);
      } else {
        std::fill_n(to, first, fill[channel]);
        gather.apply(source.row(channel, rows[y]), to + first);
        std::fill(to + first + inner.size(), to + width, fill[channel]);
      }
    }
  }
}

// For an affine that moves each row by itself, as a shear along x or a shift does. Its numbers are
// in fixed point.
void slide_rows(const Rows& source, const Affine& affine, Rgb fill, const Image& result) {
  const auto [width, height] = result.size();
  for (int y = 0; y < height; ++y) {
    const auto left = static_cast<int>(std::floor(affine.x.at(0.5, y + 0.5)));
    const auto row = static_cast<int>(std::floor(affine.y.at(0.5, y + 0.5)));
    const int first = std::clamp(-left, 0, width);
    const int end = row < 0 || row >= source.size.height
                        ? first
                        : std::clamp(source.size.width - left, first, width);
    for (int channel = 0; channel < kChannels; ++channel) {
      uint8_t* to = result.row(channel, y);
      std::fill_n(to, first, fill[channel]);
      if (first < end)
        std::copy_n(source.row(channel, row) + first + left, end - first, to + first);
      std::fill(to + end, to + width, fill[channel]);
    }
  }
}

}  // namespace

void transform_affinely(const Rows& source, const Affine& affine, Size size, Filter filter,
                        Rgb fill, Scratch<uint8_t>& working, Image& result) {
  result.reset(size);
  const bool is_nearest = filter == Filter::nearest;
  const std::optional<Affine> fixed = is_nearest ? in_fixed_point(affine, size) : std::nullopt;
  if (is_nearest && affine.x.per_y == 0 && affine.y.per_x == 0 && !affine.has_perspective()) {
    const auto is_whole_shift = [](double scale, double offset) {
      return scale == 1 && offset == std::floor(offset);
    };
    const bool slides = fixed && is_whole_shift(affine.x.per_x, affine.x.offset) &&
                        is_whole_shift(affine.y.per_y, affine.y.offset);
    return (slides ? slide_rows : scale_nearest)(source, affine, fill, result);
  }
  if (fixed && fixed->x.per_x == 1 && fixed->y.per_x == 0)
    return slide_rows(source, *fixed, fill, result);
  HWY_DYNAMIC_DISPATCH(transform_in_lanes)(source, fixed.value_or(affine), filter, fill,
                                           fixed.has_value(), working, result);
}

}  // namespace loaderd
#endif
