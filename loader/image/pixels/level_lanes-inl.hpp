// Included once for each Highway target.
#if defined(LOADERD_LEVEL_LANES_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef LOADERD_LEVEL_LANES_INL_HPP
#undef LOADERD_LEVEL_LANES_INL_HPP
#else
#define LOADERD_LEVEL_LANES_INL_HPP
#endif

#include <hwy/highway.h>

// For computing on 8-bit levels in 32-bit lanes.
HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
// float_lanes-inl.hpp has another kFloats.
inline namespace level_lanes {

inline constexpr hn::CappedTag<float, 16> kFloats;
inline constexpr hn::RebindToSigned<decltype(kFloats)> kInts;
inline constexpr hn::Rebind<uint8_t, decltype(kFloats)> kBytes;
using Ints = hn::Vec<decltype(kInts)>;
using Floats = hn::Vec<decltype(kFloats)>;

HWY_INLINE Ints load(const uint8_t* bytes) {
  return hn::PromoteTo(kInts, hn::LoadU(kBytes, bytes));
}
HWY_INLINE Floats load_floats(const uint8_t* bytes) { return hn::ConvertTo(kFloats, load(bytes)); }

}  // namespace level_lanes
}  // namespace loaderd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
