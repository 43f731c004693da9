#include "loader/image/pixels/horizontal_pass.hpp"

#include <algorithm>
#include <cstdlib>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/image/pixels/horizontal_pass.cpp"
#include <hwy/foreach_target.h>

#include "loader/image/pixels/weighted_sum-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {

using Plan = HorizontalPass::Plan;

#if LOADERD_PACKS_TAPS
namespace {

using ChannelVectors = IntVector[kChannels];

inline constexpr int kBlockLanes = 4;  // in 128 bits
inline constexpr int kBlocks = kLanes / kBlockLanes;

// Fills each 128-bit block from its own place in a row.
template <int kCount = kBlocks>
HWY_INLINE auto load_blocks(const uint8_t* row, const int32_t* starts) {
  const hn::FixedTag<uint8_t, 16 * kCount> tag;
  if constexpr (kCount == 1) {
    return hn::LoadU(tag, row + starts[0]);
  } else {
    return hn::Combine(tag, load_blocks<kCount / 2>(row, starts + kCount / 2),
                       load_blocks<kCount / 2>(row, starts));
  }
}

// The byte shuffle that gives a lane the group at `offset`. An index of 0x80 gives a zero.
HWY_INLINE int32_t group_shuffle(uint32_t offset) {
  return static_cast<int32_t>(kGroupTaps == 4 ? offset * 0x01010101 + 0x03020100
                                              : offset * 0x00010001 + 0x80018000);
}

// A window is the stretch of a row that one byte shuffle can reach.
#if LOADERD_HAS_VBMI
inline constexpr int kWindowLanes = kLanes;
HWY_INLINE IntVector shuffle_windows(const uint8_t* row, const int32_t* starts, IntVector shuffle) {
  return IntVector{_mm512_permutexvar_epi8(shuffle.raw, hn::LoadU(kBytes, row + starts[0]).raw)};
}
#else
inline constexpr int kWindowLanes = kBlockLanes;
HWY_INLINE IntVector shuffle_windows(const uint8_t* row, const int32_t* starts, IntVector shuffle) {
  return hn::TableLookupBytesOr0(load_blocks(row, starts), shuffle);
}
#endif

// Up to a shrinking of about four, each output takes a lane, and neighbours shuffle their taps out
// of a shared window.
template <int kGroups>
class LanePerOutput {
 public:
  HWY_INLINE explicit LanePerOutput(const Plan& plan)
      : starts_(plan.window_starts.data()),
        shuffles_(plan.shuffles.data()),
        digits_(plan.digits.data()),
        groups_(kGroups == kAnyGroups ? plan.groups : kGroups) {}

  HWY_INLINE void next(const Line& source, ChannelVectors& totals) {
    const IntVector shuffle = hn::Load(kInts, shuffles_);
    WeightedSums<kChannels, kGroups> sums(kRoundingBias);
    HWY_UNROLL(2)
    for (ptrdiff_t group = 0; group < groups_; ++group, digits_ += kGroupInts) {
      ChannelVectors taps;
      HWY_UNROLL(4)
      for (int channel = 0; channel < kChannels; ++channel) {
        taps[channel] = shuffle_windows(source[channel] + group * kGroupTaps, starts_, shuffle);
      }
      sums.add_group(taps, DigitsOfLanes{digits_});
    }
    HWY_UNROLL(4)
    for (int channel = 0; channel < kChannels; ++channel) totals[channel] = sums.total(channel);
    starts_ += kLanes / kWindowLanes;
    shuffles_ += kLanes;
  }

 private:
  const int32_t* starts_;
  const int32_t* shuffles_;
  const int32_t* digits_;
  int groups_;
};

// Returns false if some window's taps lie too far apart.
bool plan_lane_per_output(Plan& plan) {
  const int outputs = plan.padded_outputs;
  int32_t* starts = plan.window_starts.reserve(outputs);
  int32_t* HWY_RESTRICT shuffles = plan.shuffles.reserve(outputs);
  for (int output = 0; output < outputs; output += kWindowLanes) {
    const int32_t* first = plan.first.data() + output;
    const auto [start, last] = std::minmax(first[0], first[kWindowLanes - 1]);
    if (last - start + kGroupTaps > kWindowLanes * int{sizeof(int32_t)}) return false;
    for (int lane = 0; lane < kWindowLanes; ++lane) {
      shuffles[output + lane] = group_shuffle(first[lane] - start);
    }
    *starts++ = start;
  }
  return true;
}

// In each block, the sums of that block of each of four vectors.
HWY_INLINE IntVector sum_blocks(const IntVector (&parts)[kBlockLanes]) {
  const hn::Repartition<int64_t, hn::ScalableTag<int32_t>> pairs;
  const auto low = hn::BitCast(pairs, hn::InterleaveLower(kInts, parts[0], parts[1]) +
                                          hn::InterleaveUpper(kInts, parts[0], parts[1]));
  const auto high = hn::BitCast(pairs, hn::InterleaveLower(kInts, parts[2], parts[3]) +
                                           hn::InterleaveUpper(kInts, parts[2], parts[3]));
  return hn::BitCast(kInts, hn::InterleaveLower(pairs, low, high)) +
         hn::BitCast(kInts, hn::InterleaveUpper(pairs, low, high));
}

HWY_INLINE int steps_of(const Plan& plan) { return (plan.groups + kBlockLanes - 1) / kBlockLanes; }

// For stronger shrinking, each output takes a block and goes through its many taps four groups a
// step. Output `4 * block + part` of a vector is summed in that block of that part.
class BlockPerOutput {
 public:
  HWY_INLINE explicit BlockPerOutput(const Plan& plan)
      : starts_(plan.window_starts.data()),
        digits_(plan.spread_digits.data()),
        steps_(steps_of(plan)) {}

  HWY_INLINE void next(const Line& source, ChannelVectors& totals) {
    IntVector parts[kChannels][kBlockLanes];
    for (int part = 0; part < kBlockLanes; ++part, starts_ += kBlocks) {
      WeightedSums<kChannels, kAnyGroups> sums(kRoundingBias / kBlockLanes);
      for (ptrdiff_t step = 0; step < steps_; ++step, digits_ += kGroupInts) {
        ChannelVectors taps;
        HWY_UNROLL(4)
        for (int channel = 0; channel < kChannels; ++channel) {
          taps[channel] = load_step(source[channel] + step * kBlockLanes * kGroupTaps);
        }
        sums.add_group(taps, DigitsOfLanes{digits_});
      }
      HWY_UNROLL(4)
      for (int channel = 0; channel < kChannels; ++channel)
        parts[channel][part] = sums.total(channel);
    }
    HWY_UNROLL(4)
    for (int channel = 0; channel < kChannels; ++channel)
      totals[channel] = sum_blocks(parts[channel]);
  }

 private:
  HWY_INLINE IntVector load_step(const uint8_t* row) const {
    const ByteVector taps = load_blocks(row, starts_);
    if (kGroupTaps == 4) return hn::BitCast(kInts, taps);
    return hn::BitCast(kInts, hn::InterleaveLower(kBytes, taps, hn::Zero(kBytes)));
  }

  const int32_t* starts_;
  const int32_t* digits_;
  int steps_;
};

void plan_block_per_output(Plan& plan) {
  const size_t part_ints = static_cast<size_t>(steps_of(plan)) * kGroupInts;
  const size_t ints = plan.padded_outputs / kBlocks * part_ints;
  int32_t* spread = plan.spread_digits.reserve(ints);
  int32_t* starts = plan.window_starts.reserve(plan.padded_outputs);
  std::fill_n(spread, ints, 0);
  for (int output = 0; output < plan.padded_outputs; ++output) {
    const size_t vector = output / kLanes;
    const int lane = output % kLanes;
    const size_t part = vector * kBlockLanes + lane % kBlockLanes;
    const int block = lane / kBlockLanes;
    starts[part * kBlocks + block] = plan.first.data()[output];
    const int32_t* from = plan.digits.data() + vector * plan.groups * kGroupInts + lane;
    for (size_t group = 0; group < static_cast<size_t>(plan.groups); ++group, from += kGroupInts) {
      int32_t* to = spread + part * part_ints + group / kBlockLanes * kGroupInts +
                    block * kBlockLanes + group % kBlockLanes;
      for (int digit = 0; digit < kDigits; ++digit) to[digit * kLanes] = from[digit * kLanes];
    }
  }
}

// Undoes the interleaving of blocks by `pixels_from_sums`.
HWY_INLINE auto output_order() {
  const IntVector lane = hn::Iota(kInts, 0);
  constexpr int kBlockBits = hwy::CeilLog2(kBlocks);
  return hn::IndicesFromVec(kInts, hn::ShiftLeft<2>(lane & hn::Set(kInts, kBlocks - 1)) +
                                       hn::ShiftRight<kBlockBits>(lane));
}

template <class Summer>
void resize_line(const Plan& plan, const Line& source_line, LineBuffer result) {
  const Line source = source_line;  // a copy that the stores cannot alias
  const int outputs = plan.padded_outputs;
  const auto order = output_order();
  Summer summer(plan);
  for (int x = 0; x < outputs; x += kVectorBytes) {
    ChannelVectors totals[kSumsPerStore];
    HWY_UNROLL(4)
    for (ChannelVectors& vector : totals) summer.next(source, vector);
    HWY_UNROLL(4)
    for (int channel = 0; channel < kChannels; ++channel) {
      const ByteVector pixels = pixels_from_sums(
          {totals[0][channel], totals[1][channel], totals[2][channel], totals[3][channel]});
      const IntVector ordered = hn::TableLookupLanes(hn::BitCast(kInts, pixels), order);
      hn::Store(hn::BitCast(kBytes, ordered), kBytes, result.plane(channel) + x);
    }
  }
}

}  // namespace

HorizontalPass::Kernel choose_kernel(Plan& plan) {
  if (!plan_lane_per_output(plan)) {
    plan_block_per_output(plan);
    return resize_line<BlockPerOutput>;
  }
  if (plan.groups == 1) return resize_line<LanePerOutput<1>>;
  return plan.groups == 2 ? resize_line<LanePerOutput<2>> : resize_line<LanePerOutput<kAnyGroups>>;
}

#else

void resize_line(const Plan& plan, const Line& source, LineBuffer result) {
  for (int channel = 0; channel < kChannels; ++channel) {
    const int32_t* weight = plan.digits.data();
    for (int x = 0; x < plan.padded_outputs; ++x) {
      const uint8_t* taps = source[channel] + plan.first.data()[x];
      int32_t sum = kRoundingBias;
      for (int tap = 0; tap < plan.taps; ++tap) sum += *weight++ * taps[tap];
      result.plane(channel)[x] = pixel_from_sum(sum);
    }
  }
}

HorizontalPass::Kernel choose_kernel(Plan& /*plan*/) { return resize_line; }

#endif

}  // namespace loaderd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace loaderd {

HWY_EXPORT(choose_kernel);

void HorizontalPass::begin(const Side& side) {
  plan_.plan(side);
  const bool only_crops = side.source == side.resized && !side.reversed;
  kernel_ = only_crops ? nullptr : HWY_DYNAMIC_DISPATCH(choose_kernel)(plan_);
}

}  // namespace loaderd
#endif
