#include "loader/pixels/color.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/pixels/hue.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "loader/pixels/wide_lanes-inl.hpp"

// Pillow mixes floats and doubles here, and many colours lie on a tie, so each rounding is repeated
// where Pillow has it.
HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {
namespace {

using namespace wide;

constexpr hn::Rebind<float, decltype(kDoubles)> kFloats;

HWY_INLINE Doubles to_float(Doubles value) {
  return hn::PromoteTo(kDoubles, hn::DemoteTo(kFloats, value));
}
HWY_INLINE Doubles divide_as_floats(Doubles dividend, Doubles divisor) {
  return hn::PromoteTo(kDoubles, hn::DemoteTo(kFloats, dividend) / hn::DemoteTo(kFloats, divisor));
}
HWY_INLINE Doubles load(const uint8_t* bytes) {
  return hn::PromoteTo(kDoubles, hn::PromoteTo(kInts, hn::LoadU(kBytes, bytes)));
}
// Brings a value that is less than one period out back into [0, period).
HWY_INLINE Doubles wrap(Doubles value, double period) {
  return value - hn::IfThenElseZero(value >= all(period), all(period)) +
         hn::IfThenElseZero(value < all(0), all(period));
}

// Each from 0 to 255.
struct Hsv {
  Doubles hue, saturation, value;
};

HWY_INLINE Hsv to_hsv(Doubles red, Doubles green, Doubles blue) {
  const Doubles most = hn::Max(red, hn::Max(green, blue));
  const Doubles chroma = most - hn::Min(red, hn::Min(green, blue));
  const auto by_largest = [&](Doubles if_red, Doubles if_green, Doubles if_blue) HWY_ATTR {
    return hn::IfThenElse(red == most, if_red, hn::IfThenElse(green == most, if_green, if_blue));
  };
  const auto lack = [&](Doubles channel) HWY_ATTR {
    return divide_as_floats(most - channel, hn::Max(chroma, all(1)));
  };
  const Doubles sixths =
      to_float(by_largest(all(0), all(2), all(4)) + lack(by_largest(blue, red, green)) -
               lack(by_largest(green, blue, red)));
  const Doubles turns = to_float(wrap(sixths / all(6) + all(1), 1));
  const Doubles saturation = divide_as_floats(chroma, hn::Max(most, all(1)));
  return {hn::Floor(turns * all(255)), hn::Floor(saturation * all(255)), most};
}

HWY_INLINE void store_as_rgb(const Hsv& color, uint8_t* red, uint8_t* green, uint8_t* blue) {
  const Doubles sixths = color.hue * all(6) / all(255);
  const Doubles fraction = to_float(sixths - hn::Floor(sixths));
  const Doubles sector = wrap(hn::Floor(sixths), 6);
  const Doubles saturation = divide_as_floats(color.saturation, all(255));
  const Doubles falling = to_float(saturation * fraction);
  const Doubles rising = saturation * (all(1) - fraction);
  // Round the hue circle, each channel rises for one sector, is full for two and falls for one.
  const auto store_channel = [&](double rising_sector, uint8_t* bytes) HWY_ATTR {
    const Doubles phase = wrap(sector - all(rising_sector), 6);
    Doubles loss = hn::IfThenElseZero(phase > all(3), saturation);
    loss = hn::IfThenElse(phase == all(0), rising, hn::IfThenElse(phase == all(3), falling, loss));
    store(color.value * (all(1) - loss) + all(0.5), bytes);
  };
  store_channel(4, red);
  store_channel(0, green);
  store_channel(2, blue);
}

}  // namespace

void shift_hue_in_lanes(const Rows source, int shift, const Image& result) {
  for (int y = 0; y < source.size.height; ++y) {
    const std::array from{source.row(0, y), source.row(1, y), source.row(2, y)};
    const std::array to{result.row(0, y), result.row(1, y), result.row(2, y)};
    for (int x = 0; x < source.size.width; x += hn::Lanes(kDoubles)) {
      Hsv color = to_hsv(load(from[0] + x), load(from[1] + x), load(from[2] + x));
      color.hue = wrap(color.hue + all(shift), 256);
      store_as_rgb(color, to[0] + x, to[1] + x, to[2] + x);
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
