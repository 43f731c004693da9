#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <optional>

#include "loader/image/pixels/image.hpp"
#include "loader/sample/field.hpp"

namespace loaderd {

uint16_t to_float16(float value);
float from_float16(uint16_t bits);

// The bits of a float32, or of the nearest float16 or bfloat16, with ties to even.
inline uint32_t encode_float(float value, DType dtype) {
  if (dtype == kFloat16) return to_float16(value);
  const auto bits = std::bit_cast<uint32_t>(value);
  if (dtype == kFloat32) return bits;
  const uint32_t odd = (bits >> 16) & 1;
  return (bits + 0x7FFF + odd) >> 16;
}

inline float decode_float(uint32_t bits, DType dtype) {
  if (dtype == kFloat16) return from_float16(bits);
  return std::bit_cast<float>(dtype == kFloat32 ? bits : bits << 16);
}

// How a byte reaches [0, 1]. ToTensor divides by 255 and v2's ToDtype multiplies by 1/255, which
// differ in the last bit.
enum class Scaling { divide, multiply };

struct Normalization {
  std::array<float, kChannels> mean{0, 0, 0};
  std::array<float, kChannels> deviation{1, 1, 1};
  Scaling scaling = Scaling::divide;
};

// Normalization with no division or lookup, for vector code. Each reciprocal is the sum of two
// floats, so that `fma(x, high, x * low)` all but always rounds as the quotient does.
struct NormalizeFormula {
  struct Reciprocal {
    float high = 0;
    float low = 0;
  };
  // The channels' values over and over, to load 16 lanes that start at any channel.
  using Cycle = std::array<float, 6 * kChannels>;

  Reciprocal scale;
  Cycle mean{};
  Cycle inverse_deviation_high{};
  Cycle inverse_deviation_low{};
};

// How pixels are laid out and encoded in a batch. Built once for a pipeline.
class TensorFormat {
 public:
  // The bytes as they are.
  TensorFormat() : TensorFormat(false) {}
  explicit TensorFormat(bool channels_last, int channels = kChannels);
  // `dtype` is float32, or float16 or bfloat16 rounded to nearest even from float32.
  TensorFormat(const Normalization& normalization, DType dtype, bool channels_last,
               int channels = kChannels);

  DType dtype() const { return dtype_; }
  bool channels_last() const { return channels_last_; }
  // 3, or 1 for a grey image, whose planes are all alike until it is written.
  int channels() const { return channels_; }
  Shape shape(Size size) const {
    return channels_last_ ? Shape{size.height, size.width, channels_}
                          : Shape{channels_, size.height, size.width};
  }
  size_t bytes(Size size) const { return size.pixels() * channels_ * dtype_.bytes(); }

  // The bits of the element that each byte becomes.
  using Table = std::array<uint32_t, 256>;
  const Table& table(int channel) const { return tables_[channel]; }
  // Present only if it gives the float32 behind every entry of the tables.
  const std::optional<NormalizeFormula>& formula() const { return formula_; }

 private:
  std::array<Table, kChannels> tables_{};
  std::optional<NormalizeFormula> formula_;
  DType dtype_ = kUint8;
  bool channels_last_ = false;
  int channels_ = kChannels;
};

}  // namespace loaderd
