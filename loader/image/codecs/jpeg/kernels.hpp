#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "loader/image/codecs/jpeg/header.hpp"
#include "loader/image/codecs/jpeg/planes.hpp"

namespace loaderd::jpeg {

// One decoded code: a coefficient, a DC difference or a zero.
struct Token {
  uint16_t position;  // as in a Cursor, counted from some block nearby
  int16_t value;
};

// Kernels may read and write this many elements past the end of a list or a row.
inline constexpr int kKernelSlack = 64;

// The IDCT takes blocks in fours, which are neighbours in the picture. A quad is 8 slices. A slice
// holds, for each block, four columns of two rows, paired as a multiply-add wants them.
inline constexpr int kQuadBlocks = 4;
inline constexpr int kQuadSize = kQuadBlocks * kBlockSize;
inline constexpr int kSliceSize = kQuadBlocks * kBlockSide;
inline constexpr std::array<int, kBlockSide> kPairedFrequencies{0, 4, 2, 6, 1, 3, 5, 7};

// What makes one row of RGB, from an even pixel on.
struct ColorSources {
  const uint8_t* luma;
  std::array<const uint8_t*, 2> near_chroma;
  std::array<const uint8_t*, 2> far_chroma;  // the same rows unless they are subsampled
};

struct Progress {
  const uint8_t* input;
  uint8_t* output;
};

struct Round;

// The vector code of the lane decoder, for one instruction set.
struct Kernels {
  int group_lanes;  // a round has one group of lanes, or two
  // Copies a scan's bytes inverted and without stuffed zeros, up to a marker or to `end`. The byte
  // before the input must be readable, and not a marker's prefix.
  Progress (*unstuff)(Progress from, const uint8_t* end);
  void (*run_lanes)(Round& round);
  // Lists the tokens that start a block, by index, and returns their number.
  size_t (*find_blocks)(std::span<const Token> tokens, uint16_t* starts);
  // Writes 8 rows of samples and clears the coefficients. `quantizers` is a quad's first block.
  // Returns false past kColumnPassLimit.
  bool (*transform_blocks)(int16_t* quads, int blocks, const int16_t* quantizers, uint8_t* samples,
                           ptrdiff_t stride);
  void (*convert_row)(const Frame& frame, const ColorSources& sources, int width,
                      const PlaneRow& rgb);
};

// Those of the Highway target in use, or null if its vectors are too narrow to beat libjpeg.
const Kernels* current_kernels();

}  // namespace loaderd::jpeg
