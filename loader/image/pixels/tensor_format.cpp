#include "loader/image/pixels/tensor_format.hpp"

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

// Magnitudes as the bits of a float32.
constexpr uint32_t kInfinity = 0x7F800000;
constexpr uint32_t kFloat16Overflow = 0x477FF000;
constexpr uint32_t kFloat16SmallestNormal = 0x38800000;
constexpr uint32_t kFloat16Rebias = (127 - 15) << 23;

}  // namespace

// Written out because clang 14 has no _Float16. Rounds to the nearest, and ties to even.
uint16_t to_float16(float value) {
  const uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  const auto bits = std::bit_cast<uint32_t>(std::abs(value));
  if (bits > kInfinity) return sign | 0x7E00 | (bits >> 13 & 0x3FF);
  if (bits >= kFloat16Overflow) return sign | 0x7C00;
  // The last place of 0.5 is as large as the smallest float16, so the sum does the rounding.
  if (bits < kFloat16SmallestNormal) return sign | std::bit_cast<uint32_t>(std::abs(value) + 0.5F);
  return sign | (bits - kFloat16Rebias + 0xFFF + (bits >> 13 & 1)) >> 13;
}

float from_float16(uint16_t bits) {
  const uint32_t rest = bits & 0x7FFF;
  const uint32_t widened = rest >= 0x7C00 ? rest << 13 | kInfinity : (rest << 13) + kFloat16Rebias;
  const float magnitude = rest < 0x400 ? rest * 0x1p-24F : std::bit_cast<float>(widened);
  return bits == rest ? magnitude : -magnitude;
}

TensorFormat::TensorFormat(bool channels_last, int channels)
    : channels_last_(channels_last), channels_(channels) {
  for (Table& table : tables_) std::iota(table.begin(), table.end(), 0);
}

TensorFormat::TensorFormat(const Normalization& normalization, DType dtype, bool channels_last,
                           int channels)
    : formula_(formula_for(normalization)),
      dtype_(dtype),
      channels_last_(channels_last),
      channels_(channels) {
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
