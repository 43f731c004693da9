#include "loader/pixels/tensor_format.hpp"

#include <bit>
#include <numeric>

namespace loaderd {
namespace {

float normalize(int byte, const Normalization& normalization, int channel) {
  const auto value = static_cast<float>(byte);
  const float unit = normalization.scaling == Scaling::divide
                         ? value / 255
                         : value * static_cast<float>(1.0 / 255);
  return (unit - normalization.mean[channel]) / normalization.deviation[channel];
}

uint32_t encode(float value, DType dtype) {
  if (dtype == kFloat16) return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
  const auto bits = std::bit_cast<uint32_t>(value);
  if (dtype == kFloat32) return bits;
  const uint32_t odd = (bits >> 16) & 1;
  return (bits + 0x7FFF + odd) >> 16;
}

}  // namespace

TensorFormat::TensorFormat() {
  for (Table& table : tables_) std::iota(table.begin(), table.end(), 0);
}

TensorFormat::TensorFormat(const Normalization& normalization, DType dtype, bool channels_last)
    : dtype_(dtype), channels_last_(channels_last) {
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int byte = 0; byte < 256; ++byte) {
      tables_[channel][byte] = encode(normalize(byte, normalization, channel), dtype);
    }
  }
}

}  // namespace loaderd
