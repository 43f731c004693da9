// Included once for each Highway target, so the guard toggles.
#if defined(LOADERD_WEIGHTED_SUM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOADERD_WEIGHTED_SUM_INL
#undef LOADERD_WEIGHTED_SUM_INL
#else
#define LOADERD_WEIGHTED_SUM_INL
#endif

#include <hwy/highway.h>

#include "loader/image/pixels/capabilities.hpp"
#include "loader/image/pixels/filter_weights.hpp"

// Exact sums of pixels times 22-bit weights, by the narrow multiply-adds that are fast.
//
// A 32-bit lane holds a *group* of neighbouring taps of one output. Weights are cut into base-256
// *digits*, packed in the same way, so one instruction multiplies a group by one digit of its
// weights and adds up the products. The digits' sums are then put together.

#undef LOADERD_PACKS_TAPS
#define LOADERD_PACKS_TAPS (HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3)

HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

#if LOADERD_HAS_VNNI
inline constexpr int kGroupTaps = 4;
inline constexpr int kDigits = 3;
#elif LOADERD_PACKS_TAPS
inline constexpr int kGroupTaps = 2;
inline constexpr int kDigits = 2;
#else
inline constexpr int kGroupTaps = 1;
inline constexpr int kDigits = 1;
#endif
inline constexpr int kDigitBits = 8;
inline constexpr int kLanes = LOADERD_PACKS_TAPS ? HWY_MAX_BYTES / 4 : 1;
// The digits of one group for a vector of outputs.
inline constexpr int kGroupInts = kDigits * kLanes;

// Digit number `digit` of a weight, from the lowest, at the place of `tap` in its group. Digits are
// signed, so each borrows from the next.
HWY_INLINE uint32_t placed_digit(int32_t weight, int digit, int tap) {
  constexpr int kTapBits = 32 / kGroupTaps;
  constexpr int32_t kBorrows = 0x8080 >> (kDigitBits * (3 - kDigits));
  const int32_t shifted = (weight + kBorrows) >> (digit * kDigitBits);
  const int32_t value = digit == kDigits - 1 ? shifted : (shifted & 0xFF) - 0x80;
  return (static_cast<uint32_t>(value) & (~0U >> (32 - kTapBits))) << (tap * kTapBits);
}

#if LOADERD_PACKS_TAPS

inline constexpr hn::ScalableTag<int32_t> kInts;
inline constexpr hn::ScalableTag<int16_t> kShorts;
inline constexpr hn::ScalableTag<uint8_t> kBytes;
using IntVector = hn::Vec<decltype(kInts)>;
using ShortVector = hn::Vec<decltype(kShorts)>;
using ByteVector = hn::Vec<decltype(kBytes)>;

// This many vectors of sums make one of pixels.
inline constexpr int kSumsPerStore = 4;
inline constexpr int kVectorBytes = kSumsPerStore * kLanes;

// Adds to each lane the products of its taps and digits.
HWY_INLINE IntVector add_products(IntVector sum, IntVector taps, IntVector digits) {
#if LOADERD_HAS_VNNI
  // Highway checks for AVX-512 VNNI on this target, but does not enable its intrinsics.
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(taps.raw), "v"(digits.raw));
  return sum;
#else
  IntVector unused = hn::Zero(kInts);
  return hn::ReorderWidenMulAccumulate(kInts, hn::BitCast(kShorts, taps),
                                       hn::BitCast(kShorts, digits), sum, unused);
#endif
}

// Clamps to bytes. Each 128-bit block of the result holds that block of `low`, then of `high`.
HWY_INLINE ByteVector pack_bytes(ShortVector low, ShortVector high) {
#if HWY_MAX_BYTES == 64
  return ByteVector{_mm512_packus_epi16(low.raw, high.raw)};
#elif HWY_MAX_BYTES == 32
  return ByteVector{_mm256_packus_epi16(low.raw, high.raw)};
#else
  return ByteVector{_mm_packus_epi16(low.raw, high.raw)};
#endif
}

// `pixel_from_sum` for four vectors. Each 128-bit block of the result holds that block of each.
HWY_INLINE ByteVector pixels_from_sums(const IntVector (&sums)[kSumsPerStore]) {
  return pack_bytes(hn::ReorderDemote2To(kShorts, hn::ShiftRight<kWeightBits>(sums[0]),
                                         hn::ShiftRight<kWeightBits>(sums[1])),
                    hn::ReorderDemote2To(kShorts, hn::ShiftRight<kWeightBits>(sums[2]),
                                         hn::ShiftRight<kWeightBits>(sums[3])));
}

// A number of groups that is known only at run time.
inline constexpr int kAnyGroups = 0;

// `kCount` vectors of sums that share their weights. Each digit has a sum of its own, except that
// a single group passes one sum from digit to digit, which saves the additions that join them.
template <int kCount, int kGroups>
class WeightedSums {
 public:
  HWY_INLINE explicit WeightedSums(int32_t bias) {
    HWY_UNROLL(4)
    for (IntVector(&sum)[kParts] : sums_) {
      HWY_UNROLL(4)
      for (IntVector& part : sum) part = hn::Zero(kInts);
      sum[kParts - 1] = hn::Set(kInts, bias >> ((kDigits - 1) * kDigitBits));
    }
  }

  // `digits(digit)` gives that digit of the group's weights.
  template <class Digits>
  HWY_INLINE void add_group(const IntVector (&taps)[kCount], Digits digits) {
    HWY_UNROLL(4)
    for (int digit = kDigits - 1; digit >= 0; --digit) {
      const IntVector factors = digits(digit);
      HWY_UNROLL(4)
      for (int index = 0; index < kCount; ++index) {
        IntVector& sum = sums_[index][digit % kParts];
        if (digit < kDigits - kParts) sum = hn::ShiftLeft<kDigitBits>(sum);
        sum = add_products(sum, taps[index], factors);
      }
    }
  }

  HWY_INLINE IntVector total(int index) const {
    IntVector total = sums_[index][kParts - 1];
    HWY_UNROLL(4)
    for (int part = kParts - 2; part >= 0; --part) {
      total = hn::ShiftLeft<kDigitBits>(total) + sums_[index][part];
    }
    return total;
  }

 private:
  static constexpr int kParts = kGroups == 1 ? 1 : kDigits;
  IntVector sums_[kCount][kParts];
};

// A group's digits for a vector of outputs.
struct DigitsOfLanes {
  const int32_t* lowest;
  HWY_INLINE IntVector operator()(int digit) const {
    return hn::Load(kInts, lowest + digit * kLanes);
  }
};

// A group's digits for one output, in every lane.
struct DigitsOfOne {
  const int32_t* lowest;
  HWY_INLINE IntVector operator()(int digit) const {
    return hn::Set(kInts, lowest[digit * kLanes]);
  }
};

#endif  // LOADERD_PACKS_TAPS

}  // namespace loaderd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
