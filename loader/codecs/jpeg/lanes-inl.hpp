// Included once for each Highway target, so the guard toggles.
#if defined(LOADERD_JPEG_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOADERD_JPEG_LANES_INL
#undef LOADERD_JPEG_LANES_INL
#else
#define LOADERD_JPEG_LANES_INL
#endif

#include "loader/codecs/jpeg/lookup-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace loaderd::jpeg::HWY_NAMESPACE {

// A step is one long chain of dependent instructions, so several vectors of lanes take turns.
inline constexpr int kGroups = 4;
inline constexpr int kRoundLanes = kGroups * kLanes;
// Each lane keeps this many words of the scan at hand, and loads them anew after so many steps.
inline constexpr int kHeldWords = HWY_MAX_BYTES == 64 ? 4 : 3;
inline constexpr int kStepsPerLoad = HWY_MAX_BYTES == 64 ? 16 : 8;
// A lane rests from here on, so that a token's position fits its 16 bits.
inline constexpr uint32_t kRestingPosition = (1 << 16) - Round::kBurstTokens * kBlockSize;
inline constexpr int kBlockWords = 4;  // in 128 bits

// The upper word of `high` and `low`, shifted left together by the low five bits of `count`.
HWY_INLINE WordVector shift_in(WordVector high, WordVector low, WordVector count) {
#if HWY_TARGET == HWY_AVX3_DL
  return WordVector{_mm512_shldv_epi32(high.raw, low.raw, count.raw)};
#else
  count &= hn::Set(kWords, 31);
  return (high << count) | (low >> (hn::Set(kWords, 32) - count));  // on x86, 32 shifts all out
#endif
}

HWY_INLINE void transpose_blocks(WordVector (&words)[kBlockWords]) {
  const WordVector low01 = hn::InterleaveLower(kWords, words[0], words[1]);
  const WordVector low23 = hn::InterleaveLower(kWords, words[2], words[3]);
  const WordVector high01 = hn::InterleaveUpper(kWords, words[0], words[1]);
  const WordVector high23 = hn::InterleaveUpper(kWords, words[2], words[3]);
  words[0] = lower_halves(low01, low23);
  words[1] = upper_halves(low01, low23);
  words[2] = lower_halves(high01, high23);
  words[3] = upper_halves(high01, high23);
}

// Fills each 128-bit block with the bytes at every fourth of `offsets`.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const uint8_t* bytes, const uint32_t* offsets) {
  if constexpr (hn::MaxLanes(D()) > kBlockWords) {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, bytes, offsets + hn::MaxLanes(half)),
                       load_blocks(half, bytes, offsets));
  } else {
    return hn::BitCast(d, hn::LoadU(hn::Repartition<uint8_t, D>(), bytes + *offsets));
  }
}

// Gives each 128-bit block to every fourth lane from the one that `tokens` is in.
template <class D>
HWY_INLINE void store_blocks(hn::Vec<D> words, D d, Token* tokens) {
  if constexpr (hn::MaxLanes(D()) > kBlockWords) {
    const hn::Half<D> half;
    store_blocks(hn::LowerHalf(half, words), half, tokens);
    store_blocks(hn::UpperHalf(half, words), half,
                 tokens + hn::MaxLanes(half) * Round::kLaneTokens);
  } else {
    hn::Store(words, d, reinterpret_cast<uint32_t*>(tokens));
  }
}

// `Code::value` for every lane.
HWY_INLINE WordVector token_values(WordVector codes, WordVector bits) {
  const WordVector value_bits = hn::ShiftRight<Code::kFieldBits>(codes);
  const WordVector rest = shift_in(bits, hn::Zero(kWords), codes - value_bits);
  const WordVector sign = hn::BitCast(kWords, hn::BroadcastSignBit(hn::BitCast(kInts, rest)));
  return shift_in(sign, hn::Not(rest), value_bits) - sign;
}

// One vector of lanes.
class Group {
 public:
  HWY_INLINE void restore(const Round::Checkpoint& checkpoint, int lane) {
    bit_ = hn::Load(kWords, checkpoint.bits + lane);
    position_ = hn::Load(kWords, checkpoint.positions + lane);
    phase_ = hn::Load(kWords, checkpoint.phases + lane);
  }

  HWY_INLINE void save(Round::Checkpoint& checkpoint, int lane) const {
    hn::Store(bit_, kWords, checkpoint.bits + lane);
    hn::Store(position_, kWords, checkpoint.positions + lane);
    hn::Store(phase_, kWords, checkpoint.phases + lane);
  }

  HWY_INLINE void load_words(const uint8_t* scan) {
    static constexpr BytePattern kBigEndian{3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12};
    HWY_ALIGN uint32_t offsets[kLanes];
    hn::Store(hn::ShiftRight<3>(bit_), kWords, offsets);
    asm("" : "+m"(offsets));  // loads from memory are cheaper than taking the vector apart
    WordVector words[kBlockWords];
    HWY_UNROLL(4)
    for (int lane = 0; lane < kBlockWords; ++lane) {
      words[lane] = load_blocks(kWords, scan, offsets + lane);
    }
    transpose_blocks(words);
    HWY_UNROLL(4)
    for (int word = 0; word < kHeldWords; ++word) {
      words_[word] = shuffle_bytes(words[word], kBigEndian);
    }
    const WordVector in_byte = bit_ & hn::Set(kWords, 7);
    drop_bits(in_byte);
    const WordVector limit = bit_ - in_byte + hn::Set(kWords, 32 * kHeldWords - kMaxTokenBits + 1);
    bit_limit_ = hn::IfThenElseZero(is_less(position_, hn::Set(kWords, kRestingPosition)), limit);
  }

  // `ScanCodes::advance` for every lane that has a code and the bits for it. Returns the tokens.
  template <bool kAnyCode>
  HWY_INLINE WordVector step(const Round& round) {
    const WordVector last = position_ | hn::Set(kWords, kLastPosition);
    const TableChoice choice{(position_ & hn::Set(kWords, kLastPosition)) == hn::Zero(kWords),
                             hn::TestBit(phase_, hn::Set(kWords, ScanCodes::kSecondPair))};
    const WordMask ready = is_less(bit_, bit_limit_);
    const WordVector codes = kAnyCode ? find_any_codes(round, words_[0], choice, ready)
                                      : find_common_codes(round, words_[0], choice, ready);
    const WordVector values = token_values(codes, words_[0]);
    drop_bits(codes);
    bit_ += codes & hn::Set(kWords, Code::kFieldMask);

    const WordMask moves = codes != hn::Set(kWords, Code::kInvalid);
    const WordVector at = hn::Min(position_ + hn::ShiftRight<Code::kSkipShift>(codes), last);
    position_ = hn::IfThenElse(moves, at + hn::Set(kWords, 1), position_);
    const WordVector next_phase =
        hn::BitCast(kWords, hn::TableLookupBytes(hn::LoadDup128(kBytes, round.codes.next_phases),
                                                 hn::BitCast(kBytes, phase_)));
    phase_ = hn::IfThenElse(is_less(last, position_), next_phase, phase_);
    return hn::ShiftLeft<16>(values) | at;
  }

  // Numbers of bits and positions fit in 31 bits, and AVX2 compares only signed numbers.
  static HWY_INLINE WordMask is_less(WordVector first, WordVector second) {
    return hn::RebindMask(kWords, hn::BitCast(kInts, first) < hn::BitCast(kInts, second));
  }

 private:
  HWY_INLINE void drop_bits(WordVector count) {
    HWY_UNROLL(4)
    for (int word = 0; word < kHeldWords; ++word) {
      const WordVector next = word + 1 < kHeldWords ? words_[word + 1] : hn::Zero(kWords);
      words_[word] = shift_in(words_[word], next, count);
    }
  }

  WordVector words_[kHeldWords];
  WordVector bit_, position_, phase_;
  WordVector bit_limit_;  // from here on the words may not hold a whole token
};

using BurstTokens = uint32_t[Round::kBurstTokens][kRoundLanes];

HWY_INLINE void run_burst(Round& round, int burst, BurstTokens& tokens) {
  Group groups[kGroups];
  HWY_UNROLL(4)
  for (int group = 0; group < kGroups; ++group) {
    groups[group].restore(round.checkpoints[burst], group * kLanes);
  }
  for (int first = 0; first < Round::kBurstTokens; first += kStepsPerLoad) {
    HWY_UNROLL(4)
    for (int group = 0; group < kGroups; ++group) {
      groups[group].load_words(round.scan->bytes());
      hn::Store(groups[group].step<true>(round), kWords, tokens[first] + group * kLanes);
    }
    for (int step = first + 1; step < first + kStepsPerLoad; ++step) {
      HWY_UNROLL(4)
      for (int group = 0; group < kGroups; ++group) {
        hn::Store(groups[group].step<false>(round), kWords, tokens[step] + group * kLanes);
      }
    }
  }
  HWY_UNROLL(4)
  for (int group = 0; group < kGroups; ++group) {
    groups[group].save(round.checkpoints[burst + 1], group * kLanes);
  }
}

// Turns a burst's tokens, step by step, into each lane's own list.
HWY_INLINE void deal_tokens(const BurstTokens& tokens, int burst, Round& round) {
  for (int first = 0; first < kRoundLanes; first += kLanes) {
    HWY_UNROLL(4)
    for (int step = 0; step < Round::kBurstTokens; step += kBlockWords) {
      WordVector words[kBlockWords];
      HWY_UNROLL(4)
      for (int index = 0; index < kBlockWords; ++index) {
        words[index] = hn::Load(kWords, tokens[step + index] + first);
      }
      transpose_blocks(words);
      HWY_UNROLL(4)
      for (int lane = 0; lane < kBlockWords; ++lane) {
        store_blocks(words[lane], kWords,
                     round.tokens[first + lane] + burst * Round::kBurstTokens + step);
      }
    }
  }
}

// A lane that did not move is at a gap, at damage or out of step, unless it is resting.
HWY_NOINLINE inline void free_stuck_lanes(Round& round, int burst, int first_lane) {
  Round::Checkpoint& after = round.checkpoints[burst + 1];
  for (int lane = first_lane; lane < first_lane + kLanes; ++lane) {
    const Cursor cursor = after.get(lane);
    if (cursor.bit != round.checkpoints[burst].bits[lane]) continue;
    if (cursor.bit >= round.scan->bits() || cursor.position >= kRestingPosition) continue;
    const uint32_t next_block = round_up(cursor.position, kBlockSize);
    after.set(lane, {round.scan->skip_zeros(cursor.bit), next_block, 0});
    Round::Breaks& breaks = round.breaks[lane];
    breaks.bursts[breaks.count++] = burst;
  }
}

inline void run_lanes(Round& round) {
  for (Round::Breaks& breaks : round.breaks) breaks.count = 0;
  const WordVector end = hn::Set(kWords, round.scan->bits());
  int burst = 0;
  for (int behind = kRoundLanes; behind > round.stragglers && burst < Round::kMaxBursts; ++burst) {
    HWY_ALIGN BurstTokens tokens;
    run_burst(round, burst, tokens);
    deal_tokens(tokens, burst, round);
    behind = 0;
    for (int lane = 0; lane < kRoundLanes; lane += kLanes) {
      const WordVector bits = hn::Load(kWords, round.checkpoints[burst + 1].bits + lane);
      const WordMask stood = bits == hn::Load(kWords, round.checkpoints[burst].bits + lane);
      if (!hn::AllFalse(kWords, hn::And(stood, Group::is_less(bits, end)))) {
        free_stuck_lanes(round, burst, lane);
      }
      behind += hn::CountTrue(kWords, Group::is_less(bits, hn::Load(kWords, round.goals + lane)));
    }
  }
  round.bursts = burst;
}

}  // namespace loaderd::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
