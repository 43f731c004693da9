// Included once for each Highway target, so the guard toggles.
#if defined(LOADERD_JPEG_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOADERD_JPEG_LANES_INL
#undef LOADERD_JPEG_LANES_INL
#else
#define LOADERD_JPEG_LANES_INL
#endif

#include "loader/image/codecs/jpeg/lookup-inl.hpp"
#include "loader/image/codecs/jpeg/transpose-inl.hpp"

#if LOADERD_HAS_AVX2
HWY_BEFORE_NAMESPACE();
namespace loaderd::jpeg::HWY_NAMESPACE {

inline constexpr int kGroupLanes = 2 * kLanes;
// Each lane keeps this many words of the scan at hand, and loads them anew after so many steps.
inline constexpr int kHeldWords = HWY_MAX_BYTES == 64 ? 4 : 3;
inline constexpr int kStepsPerLoad = HWY_MAX_BYTES == 64 ? 16 : 8;

// Shifts a row of words left by the low five bits of `count`.
HWY_INLINE void drop_bits(WordVector (&words)[kHeldWords], WordVector count) {
  HWY_UNROLL(4)
  for (int word = 0; word < kHeldWords; ++word) {
    const bool is_last = word + 1 == kHeldWords;
#if LOADERD_HAS_VBMI
    const WordVector next = words[is_last ? word : word + 1];  // what comes in last is never used
    words[word].raw = _mm512_shldv_epi32(words[word].raw, next.raw, count.raw);
#else
    const WordVector left = count & hn::Set(kWords, 31);
    words[word] = words[word] << left;
    // On x86 a shift by 32 gives zero.
    if (!is_last) words[word] |= words[word + 1] >> (hn::Set(kWords, 32) - left);
#endif
  }
}

// A group's tokens, step by step: those of the first four lanes in each 128 bits, and the others.
using GroupTokens = WordVector[2][Round::kBurstTokens];

// One vector of lanes.
class Group {
 public:
  HWY_INLINE void restore(const Round::Checkpoint& checkpoint, int lane) {
    bit_ = hn::Load(kShorts, checkpoint.bits + lane);
    position_ = hn::Load(kHalves, checkpoint.positions + lane);
    phase_ = hn::Load(kHalves, checkpoint.phases + lane);
  }

  HWY_INLINE void save(Round::Checkpoint& checkpoint, int lane) const {
    hn::Store(bit_, kShorts, checkpoint.bits + lane);
    hn::Store(position_, kHalves, checkpoint.positions + lane);
    hn::Store(phase_, kHalves, checkpoint.phases + lane);
  }

  HWY_INLINE void load_words(const Round& round, int lane) {
    const WordVector lower = hn::Load(kWords, round.first_bytes + lane);
    const WordVector upper = hn::Load(kWords, round.first_bytes + lane + kLanes);
    const auto load = [&](WordVector(&words)[kHeldWords], WordVector first_bytes,
                          WordVector bits) HWY_ATTR {
      load_lane_words(round.scan->bytes(), first_bytes + hn::ShiftRight<3>(bits), words);
      drop_bits(words, bits & hn::Set(kWords, 7));
    };
    const WordVector bits = hn::BitCast(kWords, bit_);
    load(even_words_, hn::ConcatEven(kWords, upper, lower), bits & hn::Set(kWords, 0xFFFF));
    load(odd_words_, hn::ConcatOdd(kWords, upper, lower), hn::ShiftRight<16>(bits));

    const ShortVector limit = hn::AndNot(hn::Set(kShorts, 7), bit_) +
                              hn::Set(kShorts, 32 * kHeldWords - kMaxTokenBits + 1);
    const auto rests = position_ > hn::Set(kHalves, Round::kRestingPosition - 1);
    bit_limit_ = hn::IfThenZeroElse(hn::RebindMask(kShorts, rests),
                                    hn::Min(limit, hn::Load(kShorts, round.end_bits + lane)));
  }

  // `ScanCodes::advance` for every lane that has a code and the bits for it.
  template <bool kAnyCode>
  HWY_INLINE void step(const Round& round, GroupTokens& tokens, int index) {
    const HalfVector last_position = hn::Set(kHalves, kLastPosition);
    const TableChoice choice{(position_ & last_position) == hn::Zero(kHalves),
                             hn::TestBit(phase_, hn::Set(kHalves, ScanCodes::kSecondPair))};
    const HalfMask ready = hn::RebindMask(kHalves, bit_ < bit_limit_);
    const LaneBits bits{even_words_[0], odd_words_[0]};
    const HalfVector codes = kAnyCode ? find_any_codes(round, bits, choice, ready)
                                      : find_common_codes(round, bits, choice, ready);
    const LaneBits lengths{hn::BitCast(kWords, codes),
                           hn::ShiftRight<16>(hn::BitCast(kWords, codes))};
    drop_bits(even_words_, lengths.even);
    drop_bits(odd_words_, lengths.odd);
    bit_ += hn::BitCast(kShorts, codes) & hn::Set(kShorts, Code::kFieldMask);

    const HalfVector last = position_ | last_position;
    const HalfVector at = hn::Min(position_ + hn::ShiftRight<Code::kSkipShift>(codes), last);
    const HalfMask stands = codes == hn::Set(kHalves, Code::kInvalid);
    position_ = hn::IfThenElse(stands, position_, at + hn::Set(kHalves, 1));
    const HalfVector next_phase = hn::IfThenElse(
        stands, phase_,
        hn::TableLookupBytes(hn::LoadDup128(kBytes, round.codes.next_phases), phase_));
    phase_ = hn::IfThenElse(at == last, next_phase, phase_);

    const HalfVector values = token_values(codes, lengths, bits);
    tokens[0][index] = hn::ZipLower(kWords, at, values);
    tokens[1][index] = hn::ZipUpper(kWords, at, values);
  }

 private:
  WordVector even_words_[kHeldWords];
  WordVector odd_words_[kHeldWords];
  ShortVector bit_;
  ShortVector bit_limit_;  // from here on the words may not hold a whole token
  HalfVector position_, phase_;
};

// A step is one long chain of dependent instructions, so two groups can take turns.
template <int kGroups>
HWY_INLINE void run_burst(Round& round, int burst, GroupTokens (&tokens)[kGroups]) {
  Group groups[kGroups];
  HWY_UNROLL(4)
  for (int group = 0; group < kGroups; ++group) {
    groups[group].restore(round.checkpoints[burst], group * kGroupLanes);
  }
  for (int first = 0; first < Round::kBurstTokens; first += kStepsPerLoad) {
    HWY_UNROLL(4)
    for (int group = 0; group < kGroups; ++group) {
      groups[group].load_words(round, group * kGroupLanes);
    }
    HWY_UNROLL(4)
    for (int group = 0; group < kGroups; ++group) {
      groups[group].template step<true>(round, tokens[group], first);
    }
    for (int step = first + 1; step < first + kStepsPerLoad; ++step) {
      HWY_UNROLL(4)
      for (int group = 0; group < kGroups; ++group) {
        groups[group].template step<false>(round, tokens[group], step);
      }
    }
  }
  HWY_UNROLL(4)
  for (int group = 0; group < kGroups; ++group) {
    groups[group].save(round.checkpoints[burst + 1], group * kGroupLanes);
  }
}

// Adds a burst's tokens to each lane's own list.
HWY_INLINE void deal_tokens(const GroupTokens& tokens, int burst, int first_lane, Round& round) {
  for (int half = 0; half < 2; ++half) {
    Token* const list = round.tokens[first_lane + half * kBlockWords] + burst * Round::kBurstTokens;
    for (int step = 0; step < Round::kBurstTokens; step += kLanes) {
      store_lane_words(tokens[half] + step, reinterpret_cast<uint32_t*>(list + step),
                       2 * kBlockWords, Round::kLaneTokens);
    }
  }
}

// A lane that did not move is at a gap, at damage or out of step, unless it is resting.
HWY_NOINLINE inline void free_stuck_lanes(Round& round, int burst, int first_lane,
                                          HalfMask is_stuck) {
  uint64_t lanes = 0;
  hn::StoreMaskBits(kHalves, is_stuck, reinterpret_cast<uint8_t*>(&lanes));
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = first_lane + std::countr_zero(lanes);
    const Cursor cursor = round.cursor(burst, lane);
    if (cursor.position >= Round::kRestingPosition) continue;
    const uint32_t next_block = round_up(cursor.position, kBlockSize);
    round.set_cursor(burst + 1, lane, {round.scan->skip_zeros(cursor.bit), next_block, 0});
    Round::Breaks& breaks = round.breaks[lane];
    breaks.bursts[breaks.count++] = burst;
  }
}

template <int kGroups>
HWY_NOINLINE void run_groups(Round& round) {
  constexpr int kRoundLanes = kGroups * kGroupLanes;
  int burst = 0;
  for (int behind = kRoundLanes; behind > round.stragglers && burst < Round::kMaxBursts; ++burst) {
    GroupTokens tokens[kGroups];
    run_burst(round, burst, tokens);
    behind = 0;
    for (int lane = 0; lane < kRoundLanes; lane += kGroupLanes) {
      const ShortVector bits = hn::Load(kShorts, round.checkpoints[burst + 1].bits + lane);
      const auto is_stuck = hn::And(bits == hn::Load(kShorts, round.checkpoints[burst].bits + lane),
                                    bits < hn::Load(kShorts, round.end_bits + lane));
      if (!hn::AllFalse(kShorts, is_stuck)) {
        free_stuck_lanes(round, burst, lane, hn::RebindMask(kHalves, is_stuck));
      }
      behind += hn::CountTrue(kShorts, bits < hn::Load(kShorts, round.goal_bits + lane));
      deal_tokens(tokens[lane / kGroupLanes], burst, lane, round);
    }
  }
  round.bursts = burst;
}

inline void run_lanes(Round& round) {
  return round.lanes == kGroupLanes ? run_groups<1>(round) : run_groups<2>(round);
}

}  // namespace loaderd::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
