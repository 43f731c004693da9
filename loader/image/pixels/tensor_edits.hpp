#pragma once

#include <optional>

#include "loader/image/pixels/tensor_format.hpp"
#include "rng/stream.hpp"

// Changes to images that are already encoded as a batch has them.
namespace loaderd {

struct ImageTensor {
  DType dtype;
  Size size;
  bool channels_last = false;
  int channels = kChannels;

  static ImageTensor of(const TensorFormat& format, Size size) {
    return {format.dtype(), size, format.channels_last(), format.channels()};
  }
  size_t elements() const { return size.pixels() * channels; }
  size_t bytes() const { return elements() * dtype.bytes(); }
  // In bytes.
  size_t offset(int channel, int x, int y) const {
    const size_t pixel = static_cast<size_t>(y) * size.width + x;
    return (channels_last ? pixel * channels + channel : channel * size.pixels() + pixel) *
           dtype.bytes();
  }
};

struct Erasure {
  Box box;
  std::array<float, kChannels> value{};
  std::optional<rng::Stream> noise;  // of standard normal values, in place of `value`
};

// The tensor's type is a floating-point one. The values do not depend on its layout.
void erase(const ImageTensor& tensor, Erasure erasure, uint8_t* image);

void copy_box(const ImageTensor& tensor, Box box, const uint8_t* from, uint8_t* to);

// `other * (1 - weight) + own * weight`, each step rounded to the tensor's type as torch does.
void mix_images(const ImageTensor& tensor, const uint8_t* own, const uint8_t* other, double weight,
                uint8_t* result);

}  // namespace loaderd
