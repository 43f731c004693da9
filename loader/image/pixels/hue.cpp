#include "loader/image/pixels/color.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/image/pixels/hue.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "loader/image/pixels/level_lanes-inl.hpp"

// Pillow mixes floats and doubles here, and many colours lie on a tie. These steps, in floats
// alone, give its bytes for all 2^24 colours in each direction; the same steps in another order may
// not.
HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {
namespace {

HWY_INLINE Floats all(float value) { return hn::Set(kFloats, value); }

// Brings a value that is less than one period out back into [0, period).
HWY_INLINE Floats wrap(Floats value, float period) {
  return value - hn::IfThenElseZero(value >= all(period), all(period)) +
         hn::IfThenElseZero(value < all(0), all(period));
}

// The whole part of the exact product with 255, which a float may round up to a whole number.
HWY_INLINE Floats to_level(Floats share) {
  const Floats whole = hn::Floor(share * all(255));
  return whole - hn::IfThenElseZero(share * all(256) - whole < share, all(1));
}

// Each a whole number from 0 to 255.
struct Hsv {
  Floats hue, saturation, value;
};

HWY_INLINE Hsv to_hsv(Floats red, Floats green, Floats blue) {
  const Floats most = hn::Max(red, hn::Max(green, blue));
  const Floats least = hn::Min(red, hn::Min(green, blue));
  const auto by_largest = [&](Floats if_red, Floats if_green, Floats if_blue) HWY_ATTR {
    return hn::IfThenElse(red == most, if_red, hn::IfThenElse(green == most, if_green, if_blue));
  };
  // The largest channel's neighbours on the hue circle.
  const Floats before = by_largest(blue, red, green);
  const Floats after = by_largest(green, blue, red);
  const Floats lack = (most - hn::Max(before, after)) / hn::Max(most - least, all(1));
  const Floats sixths = hn::IfThenElse(before == least, by_largest(all(1), all(3), all(5)) - lack,
                                       by_largest(all(-1), all(1), all(3)) + lack);
  // A grey's hue is not Pillow's zero, but with no saturation it has no effect.
  return {to_level(wrap(sixths / all(6), 1)), to_level((most - least) / hn::Max(most, all(1))),
          most};
}

HWY_INLINE void store_as_rgb(const Hsv& color, const std::array<uint8_t*, kChannels>& rows, int x) {
  constexpr float kSector = 85;  // a sixth of the circle, in half steps of hue
  constexpr float kWhole = 255 * kSector;
  // Round the circle, a channel is full for two sectors, falls for one, rests for two and rises.
  for (int channel = 0; channel < kChannels; ++channel) {
    const Floats apart = hn::AbsDiff(color.hue + color.hue, all(2 * kSector * channel));
    const Floats distance = hn::Min(apart, all(6 * kSector) - apart);
    const Floats fall = hn::Clamp(distance - all(kSector), all(0), all(kSector));
    const Floats kept = color.value * (all(kWhole) - color.saturation * fall);
    const Floats level = (kept + all((kWhole - 1) / 2)) / all(kWhole);
    hn::StoreU(hn::DemoteTo(kBytes, hn::ConvertTo(kInts, level)), kBytes, rows[channel] + x);
  }
}

}  // namespace

void shift_hue_in_lanes(const Rows source, int shift, const Image& result) {
  for (int y = 0; y < source.size.height; ++y) {
    const std::array from{source.row(0, y), source.row(1, y), source.row(2, y)};
    const std::array to{result.row(0, y), result.row(1, y), result.row(2, y)};
    for (int x = 0; x < source.size.width; x += hn::Lanes(kFloats)) {
      Hsv color =
          to_hsv(load_floats(from[0] + x), load_floats(from[1] + x), load_floats(from[2] + x));
      color.hue = wrap(color.hue + all(shift), 256);
      store_as_rgb(color, to, x);
    }
  }
}

}  // namespace loaderd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace loaderd {

HWY_EXPORT(shift_hue_in_lanes);

void shift_hue(const Rows& source, int shift, Image& result) {
  result.reset(source.size);
  HWY_DYNAMIC_DISPATCH(shift_hue_in_lanes)(source, shift, result);
}

}  // namespace loaderd
#endif
