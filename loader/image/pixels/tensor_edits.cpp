#include "loader/image/pixels/tensor_edits.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <vector>

#include "rng/normal_noise.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/image/pixels/tensor_edits.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "loader/image/pixels/float_lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {
namespace {

#ifdef LOADERD_FLOAT_LANES
HWY_INLINE FloatVector scaled(const uint32_t* elements, float weight, DType /*float32*/) {
  return hn::BitCast(kFloats, hn::LoadU(kWords, elements)) * hn::Set(kFloats, weight);
}
HWY_INLINE FloatVector scaled(const uint16_t* elements, float weight, DType dtype) {
  const FloatVector product = widen(hn::LoadU(kHalves, elements), dtype) * hn::Set(kFloats, weight);
  return widen(narrow(product, dtype), dtype);
}
#endif

template <class Element>
void mix_elements(const ImageTensor& tensor, const uint8_t* own_bytes, const uint8_t* other_bytes,
                  double weight, uint8_t* result_bytes) {
  const auto* own = reinterpret_cast<const Element*>(own_bytes);
  const auto* other = reinterpret_cast<const Element*>(other_bytes);
  auto* result = reinterpret_cast<Element*>(result_bytes);
  const DType dtype = tensor.dtype;
  const size_t count = tensor.elements();
  const auto own_weight = static_cast<float>(weight);
  const auto other_weight = static_cast<float>(1 - weight);
  const auto mix_one = [&](size_t at) {
    const auto part = [&](Element bits, float share) {
      return decode_float(encode_float(decode_float(bits, dtype) * share, dtype), dtype);
    };
    result[at] = encode_float(part(other[at], other_weight) + part(own[at], own_weight), dtype);
  };
  size_t at = 0;
#ifdef LOADERD_FLOAT_LANES
  for (; at < count && reinterpret_cast<uintptr_t>(result + at) % kCacheLineBytes != 0; ++at)
    mix_one(at);
  for (; at + kLanes <= count; at += kLanes) {
    stream(scaled(other + at, other_weight, dtype) + scaled(own + at, own_weight, dtype), dtype,
           result + at);
  }
  hwy::FlushStream();
#endif
  for (; at < count; ++at) mix_one(at);
}

}  // namespace

void mix_in_lanes(const ImageTensor& tensor, const uint8_t* own, const uint8_t* other,
                  double weight, uint8_t* result) {
  (tensor.dtype == kFloat32 ? mix_elements<uint32_t> : mix_elements<uint16_t>)(tensor, own, other,
                                                                               weight, result);
}

}  // namespace loaderd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace loaderd {
namespace {

HWY_EXPORT(mix_in_lanes);

template <class Element>
void erase_elements(const ImageTensor& tensor, Erasure& erasure, uint8_t* image) {
  const Box box = erasure.box;
  const ptrdiff_t step = tensor.channels_last ? tensor.channels : 1;
  std::vector<float> noise(erasure.noise ? box.width : 0);
  for (int channel = 0; channel < tensor.channels; ++channel) {
    const Element value = encode_float(erasure.value[channel], tensor.dtype);
    for (int y = box.top; y < box.bottom(); ++y) {
      auto* row = reinterpret_cast<Element*>(image + tensor.offset(channel, box.left, y));
      if (!erasure.noise) {
        for (int x = 0; x < box.width; ++x) row[x * step] = value;
        continue;
      }
      rng::fill_with_normal_noise(*erasure.noise, noise);
      for (int x = 0; x < box.width; ++x) row[x * step] = encode_float(noise[x], tensor.dtype);
    }
  }
}

}  // namespace

void erase(const ImageTensor& tensor, Erasure erasure, uint8_t* image) {
  (tensor.dtype == kFloat32 ? erase_elements<uint32_t> : erase_elements<uint16_t>)(tensor, erasure,
                                                                                   image);
}

void copy_box(const ImageTensor& tensor, Box box, const uint8_t* from, uint8_t* to) {
  for (int plane = 0; plane < (tensor.channels_last ? 1 : tensor.channels); ++plane) {
    for (int y = box.top; y < box.bottom(); ++y) {
      const size_t begin = tensor.offset(plane, box.left, y);
      std::copy(from + begin, from + tensor.offset(plane, box.right(), y), to + begin);
    }
  }
}

void mix_images(const ImageTensor& tensor, const uint8_t* own, const uint8_t* other, double weight,
                uint8_t* result) {
  HWY_DYNAMIC_DISPATCH(mix_in_lanes)(tensor, own, other, weight, result);
}

}  // namespace loaderd
#endif
