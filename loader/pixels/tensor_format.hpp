#pragma once

#include <array>
#include <cstddef>

#include "loader/dtype.hpp"
#include "loader/pixels/image.hpp"

namespace loaderd {

// How a byte reaches [0, 1]. ToTensor divides by 255 and v2's ToDtype multiplies by 1/255, which
// differ in the last bit.
enum class Scaling { divide, multiply };

struct Normalization {
  std::array<float, kChannels> mean{0, 0, 0};
  std::array<float, kChannels> deviation{1, 1, 1};
  Scaling scaling = Scaling::divide;
};

// How pixels are laid out and encoded in a batch. Built once for a pipeline.
class TensorFormat {
 public:
  // The bytes as they are, channels first.
  TensorFormat();
  // `dtype` is float32, or float16 or bfloat16 rounded to nearest even from float32.
  TensorFormat(const Normalization& normalization, DType dtype, bool channels_last);

  DType dtype() const { return dtype_; }
  bool channels_last() const { return channels_last_; }
  size_t bytes(Size size) const { return size.pixels() * kChannels * dtype_.bytes(); }

  // The bits of the element that each byte becomes.
  using Table = std::array<uint32_t, 256>;
  const Table& table(int channel) const { return tables_[channel]; }

 private:
  std::array<Table, kChannels> tables_{};
  DType dtype_ = kUint8;
  bool channels_last_ = false;
};

}  // namespace loaderd
