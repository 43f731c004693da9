// Included once for each Highway target.
#if defined(LOADERD_WIDE_LANES_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef LOADERD_WIDE_LANES_INL_HPP
#undef LOADERD_WIDE_LANES_INL_HPP
#else
#define LOADERD_WIDE_LANES_INL_HPP
#endif

#include <hwy/highway.h>

// Pixels as doubles, for where Pillow's bytes depend on the rounding of its doubles.
HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE::wide {
namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::CappedTag<double, 8> kDoubles;
inline constexpr hn::Rebind<int32_t, decltype(kDoubles)> kInts;
inline constexpr hn::Rebind<uint8_t, decltype(kDoubles)> kBytes;
using Doubles = hn::Vec<decltype(kDoubles)>;
using Ints = hn::Vec<decltype(kInts)>;

HWY_INLINE Doubles all(double value) { return hn::Set(kDoubles, value); }

// Truncates, and clamps to the range of a byte.
HWY_INLINE void store(Doubles values, uint8_t* bytes) {
  hn::StoreU(hn::DemoteTo(kBytes, hn::DemoteTo(kInts, values)), kBytes, bytes);
}

}  // namespace loaderd::HWY_NAMESPACE::wide
HWY_AFTER_NAMESPACE();

#endif
