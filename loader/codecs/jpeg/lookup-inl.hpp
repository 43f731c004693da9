// Included once for each Highway target, so the guard toggles.
#if defined(LOADERD_JPEG_LOOKUP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOADERD_JPEG_LOOKUP_INL
#undef LOADERD_JPEG_LOOKUP_INL
#else
#define LOADERD_JPEG_LOOKUP_INL
#endif

#include "loader/codecs/jpeg/round.hpp"
#include "loader/codecs/jpeg/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace loaderd::jpeg::HWY_NAMESPACE {

// Which of the four tables each lane is at.
struct TableChoice {
  WordMask is_dc;
  WordMask is_second_pair;
};

// Separate loads, because the gather instruction is slow on AMD and on patched Intel processors.
template <class D>
HWY_INLINE hn::Vec<D> load_codes(D d, const Code* codes, const uint32_t* indices) {
  if constexpr (hn::MaxLanes(D()) > 4) {
    const hn::Half<D> half;
    return hn::Combine(d, load_codes(half, codes, indices + hn::MaxLanes(half)),
                       load_codes(half, codes, indices));
  } else {
    __m128i found = _mm_setzero_si128();
    found = _mm_insert_epi16(found, codes[indices[0]].fields, 0);
    found = _mm_insert_epi16(found, codes[indices[1]].fields, 2);
    found = _mm_insert_epi16(found, codes[indices[2]].fields, 4);
    return hn::Vec<D>{_mm_insert_epi16(found, codes[indices[3]].fields, 6)};
  }
}

// The code that starts each lane's bits, or an invalid one for a lane that is not `ready`.
HWY_INLINE WordVector find_any_codes(const Round& round, WordVector bits, TableChoice choice,
                                     WordMask ready) {
  const WordVector fine = hn::ShiftRight<kMaxCodeBits>(bits);
  const WordVector coarse = hn::ShiftRight<kMaxCodeBits + CodeTable::kCoarseShift>(bits) +
                            hn::Set(kWords, CodeTable::kCoarseOffset);
  const WordVector table =
      hn::IfThenZeroElse(choice.is_dc, hn::Set(kWords, CodeTable::kEntries)) +
      hn::IfThenElseZero(choice.is_second_pair, hn::Set(kWords, 2 * CodeTable::kEntries));
  HWY_ALIGN uint32_t indices[kLanes];
  hn::Store(hn::IfThenElseZero(ready, hn::Min(fine, coarse) + table), kWords, indices);
  asm("" : "+m"(indices));  // loads from memory are cheaper than taking the vector apart
  return load_codes(kWords, reinterpret_cast<const Code*>(round.codes.tables), indices);
}

// The same, except that rare codes may come out invalid.
HWY_INLINE WordVector find_common_codes(const Round& round, WordVector bits, TableChoice choice,
                                        WordMask ready) {
#if HWY_MAX_BYTES == 64
  const WordVector raised = hn::Max(bits, hn::Set(kWords, ShortCodes::kSmallestBits));
  const WordVector as_float{_mm512_castps_si512(
      _mm512_cvt_roundepu32_ps(raised.raw, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC))};
  constexpr uint32_t kInvalidIndex = ShortCodes::index_of(ShortCodes::kSmallestBits);
  const WordVector index{_mm512_mask_srli_epi32(hn::Set(kWords, kInvalidIndex).raw, ready.raw,
                                                as_float.raw, ShortCodes::kIndexShift)};
  const auto from_table = [&](int table) HWY_ATTR {
    constexpr __mmask32 kLowHalves = 0x55555555;
    const Code* const codes = round.short_codes[table].codes;
    return WordVector{
        _mm512_maskz_permutex2var_epi16(kLowHalves, _mm512_load_si512(codes), index.raw,
                                        _mm512_load_si512(codes + ShortCodes::kEntries / 2))};
  };
  return hn::IfThenElse(choice.is_second_pair,
                        hn::IfThenElse(choice.is_dc, from_table(2), from_table(3)),
                        hn::IfThenElse(choice.is_dc, from_table(0), from_table(1)));
#else
  return find_any_codes(round, bits, choice, ready);
#endif
}

}  // namespace loaderd::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
