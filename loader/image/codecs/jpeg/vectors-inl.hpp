// Included once for each Highway target, so the guard toggles.
#if defined(LOADERD_JPEG_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOADERD_JPEG_VECTORS_INL
#undef LOADERD_JPEG_VECTORS_INL
#else
#define LOADERD_JPEG_VECTORS_INL
#endif

#include "loader/image/pixels/weighted_sum-inl.hpp"

#if LOADERD_HAS_AVX2
HWY_BEFORE_NAMESPACE();
namespace loaderd::jpeg::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using loaderd::HWY_NAMESPACE::ByteVector;
using loaderd::HWY_NAMESPACE::IntVector;
using loaderd::HWY_NAMESPACE::kBytes;
using loaderd::HWY_NAMESPACE::kInts;
using loaderd::HWY_NAMESPACE::kLanes;
using loaderd::HWY_NAMESPACE::kShorts;
using loaderd::HWY_NAMESPACE::kVectorBytes;
using loaderd::HWY_NAMESPACE::pack_bytes;
using loaderd::HWY_NAMESPACE::ShortVector;

inline constexpr hn::ScalableTag<uint32_t> kWords;
using WordVector = hn::Vec<decltype(kWords)>;
inline constexpr hn::ScalableTag<uint16_t> kHalves;
using HalfVector = hn::Vec<decltype(kHalves)>;
using HalfMask = hn::Mask<decltype(kHalves)>;

// The lower halves of the words of `even` and the upper halves of those of `odd`.
HWY_INLINE HalfVector merge_halves(WordVector even, WordVector odd) {
#if HWY_MAX_BYTES == 64
  return hn::OddEven(hn::BitCast(kHalves, odd), hn::BitCast(kHalves, even));
#else
  return HalfVector{_mm256_blend_epi16(even.raw, odd.raw, 0xAA)};
#endif
}

inline constexpr int kVectorBlocks = kVectorBytes / 16;  // of 128 bits

constexpr int32_t pair_of(int first, int second) {
  return static_cast<int32_t>(static_cast<uint32_t>(second) << 16 | static_cast<uint16_t>(first));
}

// Each lane's two 16-bit values times its two weights, added up.
HWY_INLINE IntVector dot_pairs(ShortVector pairs, IntVector weights) {
#if HWY_MAX_BYTES == 64
  return IntVector{_mm512_madd_epi16(pairs.raw, weights.raw)};
#else
  return IntVector{_mm256_madd_epi16(pairs.raw, weights.raw)};
#endif
}

HWY_INLINE IntVector add_dot_pairs(IntVector sum, ShortVector pairs, IntVector weights) {
#if LOADERD_HAS_VNNI
  // Highway checks for AVX-512 VNNI on this target, but does not enable its intrinsics.
  asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(pairs.raw), "v"(weights.raw));
  return sum;
#else
  return sum + dot_pairs(pairs, weights);
#endif
}

// In each 128-bit block, the lower 64 bits of both vectors; and then the upper 64 bits.
template <class V>
HWY_INLINE V lower_halves(V first, V second) {
  const hn::ScalableTag<uint64_t> d;
  return hn::BitCast(hn::DFromV<V>(),
                     hn::InterleaveLower(d, hn::BitCast(d, first), hn::BitCast(d, second)));
}
template <class V>
HWY_INLINE V upper_halves(V first, V second) {
  const hn::ScalableTag<uint64_t> d;
  return hn::BitCast(hn::DFromV<V>(),
                     hn::InterleaveUpper(d, hn::BitCast(d, first), hn::BitCast(d, second)));
}

using BytePattern = std::array<uint8_t, 16>;

// Rearranges the bytes of each 128-bit block.
template <class V>
HWY_INLINE V shuffle_bytes(V vector, const BytePattern& pattern) {
  return hn::BitCast(hn::DFromV<V>(), hn::TableLookupBytes(hn::BitCast(kBytes, vector),
                                                           hn::LoadDup128(kBytes, pattern.data())));
}

}  // namespace loaderd::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
