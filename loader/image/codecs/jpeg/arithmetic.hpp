#pragma once

#include <cstdint>

#include "loader/base/host_device.hpp"
#include "loader/image/codecs/jpeg/header.hpp"

// From coefficients to RGB, one value at a time, with the results of libjpeg's accurate integer
// IDCT and its "fancy" upsampling. The vector kernels take their constants from here.

namespace loaderd::jpeg {

// The place in a block, row by row, of a zigzag position.
LOADERD_HOST_DEVICE constexpr int natural_index(int position) {
  const bool mirrored = position >= kBlockSize / 2;  // the path is symmetric about the centre
  int along = mirrored ? kBlockSize - 1 - position : position;
  int diagonal = 0;
  while (along > diagonal) along -= ++diagonal;
  const int row = diagonal % 2 == 1 ? along : diagonal - along;
  const int index = row * kBlockSide + diagonal - row;
  return mirrored ? kBlockSize - 1 - index : index;
}

LOADERD_HOST_DEVICE constexpr uint8_t clamp_sample(int value) {
  return static_cast<uint8_t>(value < 0 ? 0 : value > 255 ? 255 : value);
}

// The product wraps, as it does in libjpeg-turbo's vector code.
LOADERD_HOST_DEVICE constexpr int16_t dequantize(int16_t coefficient, uint16_t quantizer) {
  return static_cast<int16_t>(coefficient * quantizer);
}

// One pass of libjpeg's IDCT rounds only at its end, so it is a product with this matrix. Outputs 7
// down to 4 mirror outputs 0 to 3, with the odd frequencies negated.
LOADERD_HOST_DEVICE constexpr int16_t idct_weight(int output, int frequency) {
  constexpr int16_t kWeights[kBlockSide / 2][kBlockSide] = {
      {8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260},
      {8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436},
      {8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633},
      {8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363}};
  return kWeights[output][frequency];
}

inline constexpr int kColumnPassShift = 11;
inline constexpr int kRowPassShift = 18;
inline constexpr int kColumnPassBias = 1 << (kColumnPassShift - 1);
inline constexpr int kSampleCenter = 128;
inline constexpr int kRowPassBias = (1 << (kRowPassShift - 1)) + (kSampleCenter << kRowPassShift);
// Pictures stay near a quarter of this after the column pass. Beyond it, libjpeg-turbo's 16-bit
// sums wrap in ways of their own, so such a block is left to it.
inline constexpr int kColumnPassLimit = 1 << 14;

// One pass over the 8 values that lie `stride` apart.
LOADERD_HOST_DEVICE inline void idct_pass(int* values, int stride, int bias, int shift) {
  int inputs[kBlockSide];
  for (int index = 0; index < kBlockSide; ++index) inputs[index] = values[index * stride];
  for (int output = 0; output < kBlockSide / 2; ++output) {
    int even = bias;
    int odd = 0;
    for (int frequency = 0; frequency < kBlockSide; frequency += 2) {
      even += inputs[frequency] * idct_weight(output, frequency);
      odd += inputs[frequency + 1] * idct_weight(output, frequency + 1);
    }
    values[output * stride] = (even + odd) >> shift;
    values[(kBlockSide - 1 - output) * stride] = (even - odd) >> shift;
  }
}

LOADERD_HOST_DEVICE constexpr bool is_within_limit(int after_column_pass) {
  return after_column_pass >= -kColumnPassLimit && after_column_pass < kColumnPassLimit;
}

// Turns dequantised coefficients, row by row, into samples. Returns false past kColumnPassLimit.
LOADERD_HOST_DEVICE inline bool inverse_dct(const int16_t* coefficients, uint8_t* samples) {
  int values[kBlockSize];
  for (int index = 0; index < kBlockSize; ++index) values[index] = coefficients[index];
  for (int column = 0; column < kBlockSide; ++column) {
    idct_pass(values + column, kBlockSide, kColumnPassBias, kColumnPassShift);
  }
  for (const int value : values) {
    if (!is_within_limit(value)) return false;
  }
  for (int first = 0; first < kBlockSize; first += kBlockSide) {
    idct_pass(values + first, 1, kRowPassBias, kRowPassShift);
  }
  for (int index = 0; index < kBlockSize; ++index) samples[index] = clamp_sample(values[index]);
  return true;
}

// Along a subsampled axis, a pixel takes 3/4 of chroma sample `pixel / 2` and 1/4 of this one.
LOADERD_HOST_DEVICE constexpr int farther_sample(int pixel, int samples) {
  const int neighbour = pixel / 2 + (pixel % 2 == 0 ? -1 : 1);
  return neighbour < 0 ? 0 : neighbour >= samples ? samples - 1 : neighbour;
}

// What is added to a chroma sum in sixteenths, in column `x`, before it is rounded down.
LOADERD_HOST_DEVICE constexpr int upsampling_bias(int luma_rows, int x) {
  if (luma_rows == 2) return x % 2 == 0 ? 8 : 7;
  return x % 2 == 0 ? 4 : 8;
}

// The chroma of pixel (x, y). `sample(column, row)` reads the component's own plane.
template <class Sample>
LOADERD_HOST_DEVICE int upsample(const Frame& frame, int x, int y, Sample sample) {
  if (frame.luma_columns == 1) return sample(x, y);
  const int near_row = y / frame.luma_rows;
  const int far_row = frame.luma_rows == 2 ? farther_sample(y, frame.chroma_height()) : y;
  const int far_column = farther_sample(x, frame.chroma_width());
  const int near_sum = 3 * sample(x / 2, near_row) + sample(x / 2, far_row);
  const int far_sum = 3 * sample(far_column, near_row) + sample(far_column, far_row);
  return (3 * near_sum + far_sum + upsampling_bias(frame.luma_rows, x)) >> 4;
}

// JFIF's colour matrix, with 16 fractional bits.
inline constexpr int kColorShift = 16;
inline constexpr int kColorBias = 1 << (kColorShift - 1);
inline constexpr int kRedPerCr = 91881;
inline constexpr int kGreenPerCb = -22554;
inline constexpr int kGreenPerCr = -46802;
inline constexpr int kBluePerCb = 116130;

struct Rgb {
  uint8_t red, green, blue;
};

LOADERD_HOST_DEVICE constexpr Rgb to_rgb(int luma, int cb, int cr) {
  cb -= kSampleCenter;
  cr -= kSampleCenter;
  return {clamp_sample(luma + ((kRedPerCr * cr + kColorBias) >> kColorShift)),
          clamp_sample(luma + ((kGreenPerCb * cb + kGreenPerCr * cr + kColorBias) >> kColorShift)),
          clamp_sample(luma + ((kBluePerCb * cb + kColorBias) >> kColorShift))};
}

}  // namespace loaderd::jpeg
