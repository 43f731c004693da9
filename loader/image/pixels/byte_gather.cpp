#include "loader/image/pixels/byte_gather.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/image/pixels/byte_gather.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// In groups of 8, each from the 16 bytes at its first column. Returns how many it has done.
size_t shuffle_groups(const uint8_t* from, const int* columns, std::span<const uint8_t> shuffles,
                      uint8_t* to) {
#if HWY_TARGET == HWY_SCALAR
  return 0;
#else
  const hn::FixedTag<uint8_t, 16> window;
  const hn::FixedTag<uint8_t, 8> group;
  for (size_t at = 0; at < shuffles.size(); at += hn::Lanes(group)) {
    hn::StoreU(hn::TableLookupBytes(hn::LoadU(window, from + columns[at]),
                                    hn::LoadU(group, &shuffles[at])),
               group, to + at);
  }
  return shuffles.size();
#endif
}

}  // namespace loaderd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace loaderd {

HWY_EXPORT(shuffle_groups);

ByteGather::ByteGather(std::span<const int> columns) : columns_(columns) {
  constexpr size_t kGroup = 8;
  for (size_t at = 0; at < columns.size(); ++at) {
    const int distance = columns[at] - columns[at - at % kGroup];
    if (distance < 0 || distance >= 16) break;
    shuffles_.push_back(distance);
  }
  shuffles_.resize(shuffles_.size() / kGroup * kGroup);
}

void ByteGather::apply(const uint8_t* from, uint8_t* to) const {
  const size_t done = HWY_DYNAMIC_DISPATCH(shuffle_groups)(from, columns_.data(), shuffles_, to);
  to += done;
  for (const int column : columns_.subspan(done)) *to++ = from[column];
}

}  // namespace loaderd
#endif
