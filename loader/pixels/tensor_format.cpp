#include "loader/pixels/tensor_format.hpp"

#include <cmath>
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

NormalizeFormula::Reciprocal reciprocal_of(double divisor) {
  const auto high = static_cast<float>(1 / divisor);
  return {high, static_cast<float>(1 / divisor - high)};
}

NormalizeFormula formula_for(const Normalization& normalization) {
  NormalizeFormula formula{.scale = reciprocal_of(255)};
  if (normalization.scaling == Scaling::multiply) formula.scale.low = 0;
  for (size_t lane = 0; lane < formula.mean.size(); ++lane) {
    const auto [high, low] = reciprocal_of(normalization.deviation[lane % kChannels]);
    formula.mean[lane] = normalization.mean[lane % kChannels];
    formula.inverse_deviation_high[lane] = high;
    formula.inverse_deviation_low[lane] = low;
  }
  return formula;
}

float normalize(int byte, const NormalizeFormula& formula, int channel) {
  const auto value = static_cast<float>(byte);
  const float centred =
      std::fma(value, formula.scale.high, value * formula.scale.low) - formula.mean[channel];
  return std::fma(centred, formula.inverse_deviation_high[channel],
                  centred * formula.inverse_deviation_low[channel]);
}

}  // namespace

uint16_t to_float16(float value) { return std::bit_cast<uint16_t>(static_cast<_Float16>(value)); }
float from_float16(uint16_t bits) { return std::bit_cast<_Float16>(bits); }

TensorFormat::TensorFormat() {
  for (Table& table : tables_) std::iota(table.begin(), table.end(), 0);
}

TensorFormat::TensorFormat(const Normalization& normalization, DType dtype, bool channels_last)
    : formula_(formula_for(normalization)), dtype_(dtype), channels_last_(channels_last) {
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int byte = 0; byte < 256; ++byte) {
      const float value = normalize(byte, normalization, channel);
      tables_[channel][byte] = encode_float(value, dtype);
      if (formula_ && encode_float(normalize(byte, *formula_, channel), kFloat32) !=
                          encode_float(value, kFloat32)) {
        formula_.reset();
      }
    }
  }
}

}  // namespace loaderd
