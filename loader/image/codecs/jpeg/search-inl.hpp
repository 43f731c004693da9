// Included once for each Highway target, so the guard toggles.
#if defined(LOADERD_JPEG_SEARCH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOADERD_JPEG_SEARCH_INL
#undef LOADERD_JPEG_SEARCH_INL
#else
#define LOADERD_JPEG_SEARCH_INL
#endif

#include <bit>

#include "loader/image/codecs/jpeg/kernels.hpp"
#include "loader/image/codecs/jpeg/markers.hpp"
#include "loader/image/codecs/jpeg/vectors-inl.hpp"

#if LOADERD_HAS_AVX2
HWY_BEFORE_NAMESPACE();
namespace loaderd::jpeg::HWY_NAMESPACE {

#if LOADERD_HAS_VBMI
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
#if LOADERD_HAS_VBMI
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

inline constexpr int kMaskBits = 8;

// For each mask, the numbers of its set bits. Storing these is faster than compressing a vector.
alignas(kCacheLineBytes) inline constexpr auto kSetBits = [] {
  std::array<std::array<uint16_t, kMaskBits>, 1 << kMaskBits> bits{};
  for (unsigned mask = 0; mask < bits.size(); ++mask) {
    for (unsigned rest = mask, count = 0; rest != 0; rest &= rest - 1) {
      bits[mask][count++] = std::countr_zero(rest);
    }
  }
  return bits;
}();

inline size_t find_blocks(std::span<const Token> tokens, uint16_t* starts) {
  const hn::FixedTag<uint16_t, kMaskBits> d;
  const auto* const words = reinterpret_cast<const uint32_t*>(tokens.data());
  auto indices = hn::Zero(d);
  size_t count = 0;
  for (size_t first = 0; first < tokens.size(); first += kLanes) {
    const WordVector zigzags = hn::LoadU(kWords, words + first) & hn::Set(kWords, kBlockSize - 1);
    uint8_t masks[8];
    hn::StoreMaskBits(kWords, zigzags == hn::Zero(kWords), masks);
    HWY_UNROLL(2)
    for (int part = 0; part < kLanes / kMaskBits; ++part) {
      hn::StoreU(indices + hn::Load(d, kSetBits[masks[part]].data()), d, starts + count);
      count += hwy::PopCount(masks[part]);
      indices += hn::Set(d, kMaskBits);
    }
  }
  while (count > 0 && starts[count - 1] >= tokens.size()) --count;
  return count;
}

}  // namespace loaderd::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
