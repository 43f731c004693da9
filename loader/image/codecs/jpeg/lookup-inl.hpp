// Included once for each Highway target, so the guard toggles.
#if defined(LOADERD_JPEG_LOOKUP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOADERD_JPEG_LOOKUP_INL
#undef LOADERD_JPEG_LOOKUP_INL
#else
#define LOADERD_JPEG_LOOKUP_INL
#endif

#include "loader/image/codecs/jpeg/round.hpp"
#include "loader/image/codecs/jpeg/vectors-inl.hpp"

#if LOADERD_HAS_AVX2
HWY_BEFORE_NAMESPACE();
namespace loaderd::jpeg::HWY_NAMESPACE {

// A lane is 16 bits wide, but needs 32 bits of the scan at a time. Those lie in two vectors.
struct LaneBits {
  WordVector even, odd;
};

// Which of the four tables each lane is at.
struct TableChoice {
  HalfMask is_dc;
  HalfMask is_second_pair;
};

// Separate loads, because the gather instruction is slow on AMD and on patched Intel processors.
template <class D>
HWY_INLINE hn::Vec<D> load_codes(D d, const Code* codes, const uint16_t* indices) {
  if constexpr (hn::MaxLanes(D()) > 8) {
    const hn::Half<D> half;
    return hn::Combine(d, load_codes(half, codes, indices + hn::MaxLanes(half)),
                       load_codes(half, codes, indices));
  } else {
    const auto at = [&](int lane) { return static_cast<int16_t>(codes[indices[lane]].fields); };
    return hn::Vec<D>{_mm_setr_epi16(at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7))};
  }
}

// The code that starts each lane's bits, or an invalid one for a lane that is not `ready`.
HWY_INLINE HalfVector find_any_codes(const Round& round, LaneBits bits, TableChoice choice,
                                     HalfMask ready) {
  const HalfVector fine = merge_halves(hn::ShiftRight<kMaxCodeBits>(bits.even), bits.odd);
  const HalfVector coarse =
      hn::ShiftRight<CodeTable::kCoarseShift>(fine) + hn::Set(kHalves, CodeTable::kCoarseOffset);
  const HalfVector table =
      hn::IfThenZeroElse(choice.is_dc, hn::Set(kHalves, CodeTable::kEntries)) +
      hn::IfThenElseZero(choice.is_second_pair, hn::Set(kHalves, 2 * CodeTable::kEntries));
  HWY_ALIGN uint16_t indices[2 * kLanes];
  hn::Store(hn::IfThenElseZero(ready, hn::Min(fine, coarse) + table), kHalves, indices);
  asm("" : "+m"(indices));  // loads from memory are cheaper than taking the vector apart
  return load_codes(kHalves, reinterpret_cast<const Code*>(round.codes.tables), indices);
}

// The same, except that rare codes may come out invalid.
HWY_INLINE HalfVector find_common_codes(const Round& round, LaneBits bits, TableChoice choice,
                                        HalfMask ready) {
#if HWY_MAX_BYTES == 64
  const auto as_float = [](WordVector words) HWY_ATTR {
    return WordVector{_mm512_castps_si512(
        _mm512_cvt_roundepu32_ps(words.raw, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC))};
  };
  constexpr int kShift = ShortCodes::kIndexShift;
  const HalfVector exact = merge_halves(hn::ShiftRight<kShift>(as_float(bits.even)),
                                        hn::ShiftRight<kShift - 16>(as_float(bits.odd)));
  const HalfVector invalid = hn::Set(kHalves, ShortCodes::index_of(ShortCodes::kSmallestBits));
  const __m512i index = _mm512_mask_max_epu16(invalid.raw, ready.raw, exact.raw, invalid.raw);
  const auto from_table = [&](int table) HWY_ATTR {
    const Code* const codes = round.short_codes[table].codes;
    return HalfVector{_mm512_permutex2var_epi16(
        _mm512_load_si512(codes), index, _mm512_load_si512(codes + ShortCodes::kEntries / 2))};
  };
  return hn::IfThenElse(choice.is_second_pair,
                        hn::IfThenElse(choice.is_dc, from_table(2), from_table(3)),
                        hn::IfThenElse(choice.is_dc, from_table(0), from_table(1)));
#else
  return find_any_codes(round, bits, choice, ready);
#endif
}

// The first `count` bits of each word, in its lowest bits. Only five bits of a count are read.
HWY_INLINE WordVector leading_bits(WordVector words, WordVector count) {
#if HWY_MAX_BYTES == 64
  return WordVector{_mm512_rolv_epi32(words.raw, count.raw)};
#else
  return words >> (hn::Set(kWords, 32) - (count & hn::Set(kWords, 31)));
#endif
}

// For each code, as many low ones as it has value bits.
HWY_INLINE HalfVector value_masks(HalfVector codes) {
  const HalfVector counts = hn::ShiftRight<Code::kFieldBits>(codes);
#if HWY_MAX_BYTES == 64
  HWY_ALIGN static constexpr uint16_t kMasks[32] = {0,  1,   3,   7,   15,   31,
                                                    63, 127, 255, 511, 1023, 2047};
  return HalfVector{_mm512_permutexvar_epi16(counts.raw, _mm512_load_si512(kMasks))};
#else
  static constexpr BytePattern kMasks{0, 1, 3, 7, 15, 31, 63, 127, 255, 255, 255, 255};
  // The upper byte looks up 8 less, which gives zero if that is negative.
  const HalfVector indices =
      (counts & hn::Set(kHalves, 15)) * hn::Set(kHalves, 0x0101) - hn::Set(kHalves, 0x0800);
  return hn::TableLookupBytes(hn::LoadDup128(kBytes, kMasks.data()), indices);
#endif
}

// `Code::value` for every lane. `lengths` are the codes again, as the words of `bits` need them.
HWY_INLINE HalfVector token_values(HalfVector codes, LaneBits lengths, LaneBits bits) {
  const HalfVector tokens = merge_halves(leading_bits(bits.even, lengths.even),
                                         hn::ShiftLeft<16>(leading_bits(bits.odd, lengths.odd)));
  const HalfVector masks = value_masks(codes);
  const ShortVector if_negative = hn::BitCast(kShorts, tokens & masks);
  const ShortVector if_positive = hn::BitCast(kShorts, hn::AndNot(tokens, masks));
  return hn::BitCast(kHalves,
                     hn::IfThenElse(if_negative > if_positive, hn::Neg(if_negative), if_positive));
}

}  // namespace loaderd::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
