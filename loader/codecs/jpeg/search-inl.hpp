// Included once for each Highway target, so the guard toggles.
#if defined(LOADERD_JPEG_SEARCH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOADERD_JPEG_SEARCH_INL
#undef LOADERD_JPEG_SEARCH_INL
#else
#define LOADERD_JPEG_SEARCH_INL
#endif

#include <bit>

#include "loader/codecs/jpeg/kernels.hpp"
#include "loader/codecs/jpeg/markers.hpp"
#include "loader/codecs/jpeg/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace loaderd::jpeg::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3_DL
// Takes the whole vectors before the first that ends a marker, with no branch for stuffed zeros.
HWY_INLINE void unstuff_by_compressing(const uint8_t*& input, const uint8_t* end,
                                       uint8_t*& output) {
  for (; end - input >= kVectorBytes; input += kVectorBytes) {
    const ByteVector bytes = hn::LoadU(kBytes, input);
    const auto is_code = hn::LoadU(kBytes, input - 1) == hn::Set(kBytes, kMarkerPrefix);
    if (!hn::AllFalse(kBytes, hn::And(is_code, bytes != hn::Zero(kBytes)))) break;
    hn::StoreU(hn::Compress(hn::Not(bytes), hn::Not(is_code)), kBytes, output);
    output += kVectorBytes - hn::CountTrue(kBytes, is_code);
  }
  if (input[-1] == kMarkerPrefix) --input, --output;
}
#endif

inline Progress unstuff(Progress from, const uint8_t* end) {
  auto [input, output] = from;
#if HWY_TARGET == HWY_AVX3_DL
  unstuff_by_compressing(input, end, output);
#endif
  while (true) {
    for (; end - input >= kVectorBytes; input += kVectorBytes, output += kVectorBytes) {
      const ByteVector bytes = hn::LoadU(kBytes, input);
      hn::StoreU(hn::Not(bytes), kBytes, output);
      const intptr_t plain = hn::FindFirstTrue(kBytes, bytes == hn::Set(kBytes, kMarkerPrefix));
      if (plain < 0) continue;
      input += plain;
      output += plain;
      break;
    }
    while (input < end && *input != kMarkerPrefix) *output++ = ~*input++;
    if (end - input < 2 || input[1] != kStuffedZero) return {input, output};
    *output++ = static_cast<uint8_t>(~kMarkerPrefix);
    input += 2;
  }
}

#if HWY_MAX_BYTES == 32
// For each mask of 8 lanes, the lanes that it selects.
inline constexpr auto kSelectedLanes = [] {
  std::array<std::array<uint8_t, 8>, 256> lanes{};
  for (unsigned mask = 0; mask < lanes.size(); ++mask) {
    for (unsigned rest = mask, count = 0; rest != 0; rest &= rest - 1) {
      lanes[mask][count++] = std::countr_zero(rest);
    }
  }
  return lanes;
}();
#endif

HWY_INLINE WordVector compress(WordVector words, hn::Mask<decltype(kWords)> mask) {
#if HWY_MAX_BYTES == 32
  // With GCC, Highway's own version copies its table to the stack in every call.
  uint8_t bits[8];
  hn::StoreMaskBits(kWords, mask, bits);
  const hn::Rebind<uint8_t, decltype(kWords)> d;
  const WordVector lanes = hn::PromoteTo(kWords, hn::LoadU(d, kSelectedLanes[bits[0]].data()));
  return hn::TableLookupLanes(words, hn::IndicesFromVec(kWords, lanes));
#else
  return hn::Compress(words, mask);
#endif
}

inline size_t find_blocks(std::span<const Token> tokens, BlockStart* starts) {
  const auto* const words = reinterpret_cast<const uint32_t*>(tokens.data());
  WordVector indices = hn::Iota(kWords, 0);
  size_t count = 0;
  for (size_t first = 0; first < tokens.size(); first += kLanes) {
    const WordVector some = hn::LoadU(kWords, words + first);
    const auto is_dc = (some & hn::Set(kWords, kBlockSize - 1)) == hn::Zero(kWords);
    const WordVector found = hn::OrAnd(indices, some, hn::Set(kWords, 0xFFFF0000));
    hn::StoreU(compress(found, is_dc), kWords, reinterpret_cast<uint32_t*>(starts + count));
    count += hn::CountTrue(kWords, is_dc);
    indices += hn::Set(kWords, kLanes);
  }
  while (count > 0 && starts[count - 1].token >= tokens.size()) --count;
  return count;
}

}  // namespace loaderd::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
