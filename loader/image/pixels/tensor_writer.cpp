#include "loader/image/pixels/tensor_writer.hpp"

#include <hwy/cache_control.h>

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/image/pixels/tensor_writer.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "loader/image/pixels/float_lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
namespace {

using Target = TensorWriter::Target;

// In place of a channel: the bytes are of each channel in turn.
constexpr int kInterleaved = kChannels;

uint8_t* row_of(const Target& target, int channel, int y) {
  return target.data + channel * target.channel_stride + y * target.row_stride;
}

// Rows of bytes are seldom whole cache lines, so they go through the cache, fetched in advance.
void copy_line(const Target& target, const Line& line, int y) {
  constexpr int kRowsAhead = 4;
  for (int channel = 0; channel < target.channels; ++channel) {
    std::memcpy(row_of(target, channel, y), line[channel], target.width);
    for (size_t x = 0; x < target.width; x += kCacheLineBytes) {
      hwy::Prefetch(row_of(target, channel, y + kRowsAhead) + x);
    }
  }
}

template <class Element>
HWY_INLINE void look_up(const TensorFormat& format, int channel, const uint8_t* bytes, size_t begin,
                        size_t end, Element* HWY_RESTRICT elements) {
  for (size_t x = begin; x < end; ++x) {
    elements[x] = format.table(channel == kInterleaved ? x % kChannels : channel)[bytes[x]];
  }
}

#ifdef LOADERD_FLOAT_LANES

constexpr hn::ScalableTag<int32_t> kInts;

// NormalizeFormula for a vector of bytes.
class Normalizer {
 public:
  HWY_INLINE Normalizer(const NormalizeFormula& formula, int channel, size_t x)
      : scale_high_(hn::Set(kFloats, formula.scale.high)),
        scale_low_(hn::Set(kFloats, formula.scale.low)),
        mean_(spread(formula.mean, channel, x)),
        inverse_high_(spread(formula.inverse_deviation_high, channel, x)),
        inverse_low_(spread(formula.inverse_deviation_low, channel, x)) {}

  HWY_INLINE FloatVector operator()(const uint8_t* bytes) const {
    const hn::Rebind<uint8_t, hn::ScalableTag<float>> narrow_tag;
    const FloatVector value =
        hn::ConvertTo(kFloats, hn::PromoteTo(kInts, hn::LoadU(narrow_tag, bytes)));
    const FloatVector centred = hn::MulAdd(value, scale_high_, value * scale_low_) - mean_;
    return hn::MulAdd(centred, inverse_high_, centred * inverse_low_);
  }

 private:
  static HWY_INLINE FloatVector spread(const NormalizeFormula::Cycle& values, int channel,
                                       size_t x) {
    return channel == kInterleaved ? hn::LoadU(kFloats, &values[x % kChannels])
                                   : hn::Set(kFloats, values[channel]);
  }

  FloatVector scale_high_, scale_low_, mean_, inverse_high_, inverse_low_;
};

// A batch is far larger than the cache, so whole cache lines go around it, unread. The ends of a
// row share their lines with its neighbours and are stored in the ordinary way.
template <class Element>
HWY_INLINE void encode(const TensorFormat& format, int channel, const uint8_t* bytes, size_t count,
                       Element* HWY_RESTRICT elements) {
  if (!format.formula()) return look_up(format, channel, bytes, 0, count, elements);
  constexpr size_t kLineElements = kCacheLineBytes / sizeof(Element);
  const size_t to_boundary = -reinterpret_cast<uintptr_t>(elements) % kCacheLineBytes;
  const size_t begin = std::min(count, to_boundary / sizeof(Element));
  const size_t end = count - (count - begin) % kLineElements;
  const NormalizeFormula& formula = *format.formula();
  const DType dtype = format.dtype();

  look_up(format, channel, bytes, 0, begin, elements);
  if (channel == kInterleaved) {
    for (size_t x = begin; x < end; x += kLanes) {
      stream(Normalizer(formula, kInterleaved, x)(bytes + x), dtype, elements + x);
    }
  } else {
    const Normalizer normalize(formula, channel, 0);
    for (size_t x = begin; x < end; x += kLanes) stream(normalize(bytes + x), dtype, elements + x);
  }
  look_up(format, channel, bytes, end, count, elements);
  // The next row most likely ends as far on, in a line that the hardware cannot foresee.
  if (end < count || begin > 0) hwy::Prefetch(elements + 2 * count - 1);
}

#else

template <class Element>
HWY_INLINE void encode(const TensorFormat& format, int channel, const uint8_t* bytes, size_t count,
                       Element* HWY_RESTRICT elements) {
  look_up(format, channel, bytes, 0, count, elements);
}

#endif

template <class Element>
void encode_channels_first(const Target& target, const Line& line, int y) {
  for (int channel = 0; channel < target.channels; ++channel) {
    encode(*target.format, channel, line[channel], target.width,
           reinterpret_cast<Element*>(row_of(target, channel, y)));
  }
}

template <class Element>
void encode_channels_last(const Target& target, const Line& line, int y) {
  const hn::CappedTag<uint8_t, kCacheLineBytes> tag;
  for (size_t x = 0; x < target.width; x += hn::Lanes(tag)) {
    hn::StoreInterleaved3(hn::LoadU(tag, line[0] + x), hn::LoadU(tag, line[1] + x),
                          hn::LoadU(tag, line[2] + x), tag, target.interleaved + x * kChannels);
  }
  if constexpr (sizeof(Element) == 1) {
    std::memcpy(row_of(target, 0, y), target.interleaved, target.width * kChannels);
  } else {
    encode(*target.format, kInterleaved, target.interleaved, target.width * kChannels,
           reinterpret_cast<Element*>(row_of(target, 0, y)));
  }
}

}  // namespace

void stream_in_lanes(Bytes from, uint8_t* to) {
  const hn::CappedTag<uint8_t, kCacheLineBytes> tag;
  const size_t begin = std::min(from.size(), -reinterpret_cast<uintptr_t>(to) % kCacheLineBytes);
  const size_t end = from.size() - (from.size() - begin) % kCacheLineBytes;
  std::ranges::copy(from.first(begin), to);
  for (size_t at = begin; at < end; at += hn::Lanes(tag))
    hn::Stream(hn::LoadU(tag, &from[at]), tag, to + at);
  std::ranges::copy(from.subspan(end), to + end);
}

TensorWriter::Kernel choose_encoder(DType dtype, bool channels_last) {
  if (dtype == kUint8) return channels_last ? encode_channels_last<uint8_t> : copy_line;
  if (dtype == kFloat32) {
    return channels_last ? encode_channels_last<uint32_t> : encode_channels_first<uint32_t>;
  }
  return channels_last ? encode_channels_last<uint16_t> : encode_channels_first<uint16_t>;
}

}  // namespace loaderd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace loaderd {

HWY_EXPORT(choose_encoder);
HWY_EXPORT(stream_in_lanes);

void stream_bytes(Bytes from, uint8_t* to) { HWY_DYNAMIC_DISPATCH(stream_in_lanes)(from, to); }

void TensorWriter::begin(const TensorFormat& format, Size size, void* tensor) {
  const auto plane_row_bytes = static_cast<ptrdiff_t>(size.width * format.dtype().bytes());
  const bool interleaves = format.channels_last() && format.channels() > 1;
  target_ = {
      .format = &format,
      .data = static_cast<uint8_t*>(tensor),
      .row_stride = plane_row_bytes * (interleaves ? kChannels : 1),
      .channel_stride = plane_row_bytes * size.height,
      .width = static_cast<size_t>(size.width),
      .channels = format.channels(),
      .interleaved = interleaved_.reserve(kChannels * round_up(size.width, kCacheLineBytes))};
  kernel_ = HWY_DYNAMIC_DISPATCH(choose_encoder)(format.dtype(), interleaves);
}

void TensorWriter::begin(Size size, Image& result) {
  result.reset(size);
  target_ = {.data = result.row(0, 0),
             .row_stride = result.stride(),
             .channel_stride = result.row(1, 0) - result.row(0, 0),
             .width = static_cast<size_t>(size.width)};
  kernel_ = HWY_DYNAMIC_DISPATCH(choose_encoder)(kUint8, false);
}

void TensorWriter::finish() { hwy::FlushStream(); }

}  // namespace loaderd
#endif
