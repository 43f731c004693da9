#include "loader/image/pixels/byte_table.hpp"

#include "loader/image/pixels/capabilities.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/image/pixels/byte_table.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void look_up_in_lanes(const ByteTable& table, const uint8_t* from, size_t count, uint8_t* to) {
  size_t done = 0;
#if LOADERD_HAS_VBMI
  const hn::ScalableTag<uint8_t> tag;
  const auto quarter = [&](size_t number)
                           HWY_ATTR { return hn::LoadU(tag, &table[64 * number]).raw; };
  const __m512i parts[] = {quarter(0), quarter(1), quarter(2), quarter(3)};
  for (; done + hn::Lanes(tag) <= count; done += hn::Lanes(tag)) {
    const __m512i bytes = hn::LoadU(tag, from + done).raw;
    _mm512_storeu_si512(
        to + done, _mm512_mask_blend_epi8(_mm512_movepi8_mask(bytes),
                                          _mm512_permutex2var_epi8(parts[0], bytes, parts[1]),
                                          _mm512_permutex2var_epi8(parts[2], bytes, parts[3])));
  }
#elif LOADERD_HAS_AVX2
  // A shuffle reaches 16 entries, and 16 shuffles beat scalar loads only on wide vectors.
  constexpr size_t kPartBytes = 16;
  const hn::ScalableTag<uint8_t> tag;
  for (; done + hn::Lanes(tag) <= count; done += hn::Lanes(tag)) {
    const auto bytes = hn::LoadU(tag, from + done);
    const auto place = bytes & hn::Set(tag, kPartBytes - 1);
    const auto part = bytes ^ place;
    auto result = hn::Zero(tag);
    HWY_UNROLL(16)
    for (size_t start = 0; start < table.size(); start += kPartBytes) {
      const auto found = hn::TableLookupBytes(hn::LoadDup128(tag, &table[start]), place);
      result = hn::IfThenElse(part == hn::Set(tag, start), found, result);
    }
    hn::StoreU(result, tag, to + done);
  }
#endif
  HWY_UNROLL(8)
  for (; done < count; ++done) to[done] = table[from[done]];
}

}  // namespace loaderd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace loaderd {

HWY_EXPORT(look_up_in_lanes);

void look_up_bytes(const ByteTable& table, const uint8_t* from, size_t count, uint8_t* to) {
  HWY_DYNAMIC_DISPATCH(look_up_in_lanes)(table, from, count, to);
}

}  // namespace loaderd
#endif
