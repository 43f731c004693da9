// Included once for each Highway target.
#if defined(LOADERD_FLOAT_LANES_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef LOADERD_FLOAT_LANES_INL_HPP
#undef LOADERD_FLOAT_LANES_INL_HPP
#else
#define LOADERD_FLOAT_LANES_INL_HPP
#endif

#include <hwy/highway.h>

#include "loader/image/pixels/capabilities.hpp"
#include "loader/sample/dtype.hpp"

// Only these targets fuse multiplies and round to float16 as scalar code does.
#undef LOADERD_FLOAT_LANES
#if LOADERD_HAS_AVX2
#define LOADERD_FLOAT_LANES

HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> kFloats;
inline constexpr hn::ScalableTag<uint32_t> kWords;
inline constexpr hn::Rebind<uint16_t, hn::ScalableTag<float>> kHalves;
inline constexpr hn::Rebind<hwy::float16_t, hn::ScalableTag<float>> kFloat16s;
inline constexpr size_t kLanes = hn::MaxLanes(kFloats);
using FloatVector = hn::Vec<decltype(kFloats)>;
using HalfVector = hn::Vec<decltype(kHalves)>;

// To the bits of float16 or bfloat16.
HWY_INLINE HalfVector narrow(FloatVector values, DType dtype) {
  if (dtype == kFloat16) return hn::BitCast(kHalves, hn::DemoteTo(kFloat16s, values));
  // Highway's own conversion to bfloat16 truncates.
  const auto bits = hn::BitCast(kWords, values);
  const auto odd = hn::ShiftRight<16>(bits) & hn::Set(kWords, 1);
  return hn::TruncateTo(kHalves, hn::ShiftRight<16>(bits + hn::Set(kWords, 0x7FFF) + odd));
}

HWY_INLINE FloatVector widen(HalfVector bits, DType dtype) {
  if (dtype == kFloat16) return hn::PromoteTo(kFloats, hn::BitCast(kFloat16s, bits));
  return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::PromoteTo(kWords, bits)));
}

// Stores around the cache. `elements` is aligned.
HWY_INLINE void stream(FloatVector values, DType /*float32*/, uint32_t* elements) {
  hn::Stream(values, kFloats, reinterpret_cast<float*>(elements));
}
HWY_INLINE void stream(FloatVector values, DType dtype, uint16_t* elements) {
  hn::Stream(narrow(values, dtype), kHalves, elements);
}

}  // namespace loaderd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
#endif
