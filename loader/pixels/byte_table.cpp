#include "loader/pixels/byte_table.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/pixels/byte_table.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void look_up_in_lanes(const ByteTable& table, const uint8_t* from, size_t count, uint8_t* to) {
  size_t done = 0;
  // A shuffle reaches 16 entries, and 16 shuffles beat scalar loads only on wide vectors.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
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
