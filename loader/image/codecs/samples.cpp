#include "loader/image/codecs/samples.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/image/codecs/samples.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Returns false, with nothing done, if the groups are long or fewer than a vector. The last vector
// overlaps the one before.
bool split_in_lanes(const uint8_t* groups, int group_bytes, int count,
                    std::span<uint8_t* const> planes) {
  const hn::CappedTag<uint8_t, 32> tag;
  const int lanes = hn::Lanes(tag);
  if (count < lanes || group_bytes > 4) return false;
  for (int done = 0; done < count; done += lanes) {
    const int x = std::min(done, count - lanes);
    const uint8_t* from = groups + ptrdiff_t{x} * group_bytes;
    auto first = hn::Zero(tag), second = first, third = first, fourth = first;
    if (group_bytes == 2) hn::LoadInterleaved2(tag, from, first, second);
    if (group_bytes == 3) hn::LoadInterleaved3(tag, from, first, second, third);
    if (group_bytes == 4) hn::LoadInterleaved4(tag, from, first, second, third, fourth);
    hn::StoreU(first, tag, planes[0] + x);
    if (planes.size() > 1) hn::StoreU(second, tag, planes[1] + x);
    if (planes.size() > 2) hn::StoreU(third, tag, planes[2] + x);
    if (planes.size() > 3) hn::StoreU(fourth, tag, planes[3] + x);
  }
  return true;
}

void subtract_in_lanes(uint8_t* ink, const uint8_t* black, int count) {
  const hn::CappedTag<uint16_t, kCacheLineBytes> wide;
  const hn::Rebind<uint8_t, decltype(wide)> narrow;
  const hn::RebindToSigned<decltype(wide)> wide_signed;
  for (int x = 0; x < count; x += hn::Lanes(wide)) {
    const auto light = hn::Set(wide, 255) - hn::PromoteTo(wide, hn::LoadU(narrow, black + x));
    const auto lost = hn::PromoteTo(wide, hn::LoadU(narrow, ink + x)) * light + hn::Set(wide, 128);
    const auto level = light - hn::ShiftRight<8>(lost + hn::ShiftRight<8>(lost));
    hn::StoreU(hn::DemoteTo(narrow, hn::BitCast(wide_signed, level)), narrow, ink + x);
  }
}

void clip_in_lanes(const uint8_t* floats, int count, uint8_t* bytes) {
  const hn::CappedTag<float, 16> wide;
  const hn::RebindToSigned<decltype(wide)> ints;
  const hn::Rebind<uint8_t, decltype(wide)> narrow;
  const int lanes = hn::Lanes(wide);
  std::array<float, 16> aligned{};
  for (int x = 0; x < count; x += lanes) {
    const uint8_t* from = floats + x * sizeof(float);
    if (count - x >= lanes) {
      std::memcpy(aligned.data(), from, lanes * sizeof(float));
    } else {
      std::memcpy(aligned.data(), from, (count - x) * sizeof(float));
    }
    const auto value = hn::LoadU(wide, aligned.data());
    const auto level =
        hn::IfThenElseZero(value > hn::Zero(wide), hn::Min(value, hn::Set(wide, 255)));
    hn::StoreU(hn::DemoteTo(narrow, hn::ConvertTo(ints, level)), narrow, bytes + x);
  }
}

}  // namespace loaderd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace loaderd {
namespace {

HWY_EXPORT(split_in_lanes);
HWY_EXPORT(subtract_in_lanes);
HWY_EXPORT(clip_in_lanes);

template <int kBits>
const uint8_t* unpack(const Raster& raster, Box row, Scratch<uint8_t>& buffer) {
  constexpr size_t kPerByte = 8 / kBits;
  static constexpr auto kValues = [] {
    std::array<std::array<uint8_t, kPerByte>, 256> values{};
    for (size_t byte = 0; byte < values.size(); ++byte) {
      for (size_t place = 0; place < kPerByte; ++place)
        values[byte][place] = (byte >> (8 - kBits - place * kBits)) % (1 << kBits);
    }
    return values;
  }();
  const uint8_t* packed = raster.row(row.top) + row.left / kPerByte;
  const size_t skipped = row.left % kPerByte;
  const size_t count = round_up(skipped + row.width, kPerByte);
  const uint8_t inversion = raster.inverted ? 0xFF : 0;
  uint8_t* values = buffer.reserve(count);
  for (size_t done = 0; done < count; done += kPerByte)
    std::memcpy(values + done, kValues[*packed++ ^ inversion].data(), kPerByte);
  return values + skipped;
}

}  // namespace

const uint8_t* unpack_row(const Raster& raster, Box row, Scratch<uint8_t>& buffer) {
  if (raster.bits == 8 && !raster.inverted) return raster.row(row.top) + row.left;
  constexpr std::array kByBits{unpack<1>, unpack<2>, unpack<4>, unpack<8>};
  return kByBits[std::countr_zero<unsigned>(raster.bits)](raster, row, buffer);
}

void split_bytes(const uint8_t* groups, int group_bytes, int count,
                 std::span<uint8_t* const> planes) {
  if (group_bytes == 1) {
    std::memcpy(planes[0], groups, count);
  } else if (!HWY_DYNAMIC_DISPATCH(split_in_lanes)(groups, group_bytes, count, planes)) {
    for (uint8_t* plane : planes) {
      for (ptrdiff_t x = 0; x < count; ++x) plane[x] = groups[x * group_bytes];
      ++groups;
    }
  }
}

void subtract_inks(uint8_t* ink, const uint8_t* black, int count) {
  HWY_DYNAMIC_DISPATCH(subtract_in_lanes)(ink, black, count);
}

void clip_floats(const uint8_t* floats, int count, uint8_t* bytes) {
  HWY_DYNAMIC_DISPATCH(clip_in_lanes)(floats, count, bytes);
}

}  // namespace loaderd
#endif
