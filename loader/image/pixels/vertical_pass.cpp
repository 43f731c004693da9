#include "loader/image/pixels/vertical_pass.hpp"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/image/pixels/vertical_pass.cpp"
#include <hwy/foreach_target.h>

#include "loader/image/pixels/weighted_sum-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {

using Ring = VerticalPass::Ring;

// The first digit of an output. The following ones are `kLanes` apart.
HWY_INLINE const int32_t* digits_of(const SideTaps& plan, size_t output) {
  return plan.digits.data() + output / kLanes * plan.groups * kGroupInts + output % kLanes;
}

#if LOADERD_PACKS_TAPS

// Interleaves the lines of the group at `y`, so that a lane holds the taps of one column. Columns
// come out in the order that `pixels_from_sums` puts right.
HWY_INLINE void load_group(Ring ring, size_t y, size_t x, IntVector (&taps)[kSumsPerStore]) {
  ByteVector bytes[4];
  HWY_UNROLL(4)
  for (int byte = 0; byte < 4; ++byte) {
    constexpr int kTapBytes = 4 / kGroupTaps;
    bytes[byte] = byte % kTapBytes == 0 ? hn::Load(kBytes, ring.slot(y + byte / kTapBytes).data + x)
                                        : hn::Zero(kBytes);
  }
  const ByteVector even_low = hn::InterleaveLower(kBytes, bytes[0], bytes[2]);
  const ByteVector even_high = hn::InterleaveUpper(kBytes, bytes[0], bytes[2]);
  const ByteVector odd_low = hn::InterleaveLower(kBytes, bytes[1], bytes[3]);
  const ByteVector odd_high = hn::InterleaveUpper(kBytes, bytes[1], bytes[3]);
  taps[0] = hn::BitCast(kInts, hn::InterleaveLower(kBytes, even_low, odd_low));
  taps[1] = hn::BitCast(kInts, hn::InterleaveUpper(kBytes, even_low, odd_low));
  taps[2] = hn::BitCast(kInts, hn::InterleaveLower(kBytes, even_high, odd_high));
  taps[3] = hn::BitCast(kInts, hn::InterleaveUpper(kBytes, even_high, odd_high));
}

// The three channels are one long row here.
template <int kGroups>
void blend_lines(const SideTaps& plan, int output, Ring ring, uint8_t* HWY_RESTRICT result) {
  const int32_t* digits = digits_of(plan, output);
  const size_t first = plan.first.data()[output];
  const size_t groups = kGroups == kAnyGroups ? plan.groups : kGroups;
  for (size_t x = 0; x < ring.first_slot.bytes(); x += kVectorBytes) {
    WeightedSums<kSumsPerStore, kGroups> sums(kRoundingBias);
    HWY_UNROLL(2)
    for (size_t group = 0; group < groups; ++group) {
      IntVector taps[kSumsPerStore];
      load_group(ring, first + group * kGroupTaps, x, taps);
      sums.add_group(taps, DigitsOfOne{digits + group * kGroupInts});
    }
    hn::Store(pixels_from_sums({sums.total(0), sums.total(1), sums.total(2), sums.total(3)}),
              kBytes, result + x);
  }
}

VerticalPass::Kernel choose_blend(int groups) {
  if (groups == 1) return blend_lines<1>;
  return groups == 2 ? blend_lines<2> : blend_lines<kAnyGroups>;
}

#else

void blend_lines(const SideTaps& plan, int output, Ring ring, uint8_t* HWY_RESTRICT result) {
  const int32_t* weights = digits_of(plan, output);
  const size_t first = plan.first.data()[output];
  for (size_t x = 0; x < ring.first_slot.bytes(); ++x) {
    int32_t sum = kRoundingBias;
    for (int tap = 0; tap < plan.taps; ++tap) sum += weights[tap] * ring.slot(first + tap).data[x];
    result[x] = pixel_from_sum(sum);
  }
}

VerticalPass::Kernel choose_blend(int /*groups*/) { return blend_lines; }

#endif

}  // namespace loaderd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace loaderd {

HWY_EXPORT(choose_blend);

void VerticalPass::begin(const Side& side, int width) {
  taps_.plan(side);
  kernel_ = HWY_DYNAMIC_DISPATCH(choose_blend)(taps_.groups);
  width_ = width;
  outputs_ = side.count;
  next_output_ = 0;

  const size_t slots = std::bit_ceil<size_t>(taps_.taps);
  blended_.plane_bytes = round_up(width, kCacheLineBytes);
  blended_.data = memory_.reserve((1 + slots) * blended_.bytes() + kRowSlackBytes);
  ring_ = {{blended_.data + blended_.bytes(), blended_.plane_bytes}, slots - 1};
}

void VerticalPass::keep(const Line& line, int y) const {
  for (int channel = 0; channel < kChannels; ++channel) {
    std::memcpy(slot(y).plane(channel), line[channel], width_);
  }
}

}  // namespace loaderd
#endif
