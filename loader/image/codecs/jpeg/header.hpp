#pragma once

#include <cstdint>
#include <cstring>
#include <optional>

#include "loader/base/bytes.hpp"
#include "loader/base/host_device.hpp"
#include "loader/image/pixels/geometry.hpp"

namespace loaderd::jpeg {

inline constexpr int kBlockSide = 8;
inline constexpr int kBlockSize = kBlockSide * kBlockSide;
inline constexpr int kMaxComponents = 3;
inline constexpr int kMaxCodeBits = 16;

// A Huffman table as the file gives it. Unused symbols are zero, so equal tables compare equal.
struct HuffmanSpec {
  uint8_t counts[kMaxCodeBits];  // of the codes of 1 to 16 bits
  uint8_t symbols[256];

  friend bool operator==(const HuffmanSpec& first, const HuffmanSpec& second) {
    return std::memcmp(&first, &second, sizeof first) == 0;
  }
};

struct Component {
  uint16_t quantizers[kBlockSize];  // in zigzag order
  HuffmanSpec dc;
  HuffmanSpec ac;
};

// The geometry of a scan. An MCU holds luma_columns x luma_rows luma blocks, row by row, and then
// one block of each chroma component.
struct Frame {
  Size size;
  int components;  // 1 (grey) or 3 (YCbCr)
  int luma_columns;
  int luma_rows;
  int restart_interval;  // in MCUs, or 0

  LOADERD_HOST_DEVICE int luma_blocks() const { return luma_columns * luma_rows; }
  LOADERD_HOST_DEVICE int mcu_blocks() const { return luma_blocks() + components - 1; }
  LOADERD_HOST_DEVICE int mcu_width() const { return luma_columns * kBlockSide; }
  LOADERD_HOST_DEVICE int mcu_height() const { return luma_rows * kBlockSide; }
  LOADERD_HOST_DEVICE int mcu_columns() const { return (size.width - 1) / mcu_width() + 1; }
  LOADERD_HOST_DEVICE int mcu_rows() const { return (size.height - 1) / mcu_height() + 1; }
  LOADERD_HOST_DEVICE int mcus() const { return mcu_columns() * mcu_rows(); }
  LOADERD_HOST_DEVICE int chroma_width() const { return (size.width - 1) / luma_columns + 1; }
  LOADERD_HOST_DEVICE int chroma_height() const { return (size.height - 1) / luma_rows + 1; }
  // The component of an MCU's block number `block`.
  LOADERD_HOST_DEVICE int component_of(int block) const {
    return block < luma_blocks() ? 0 : block - luma_blocks() + 1;
  }
};

struct Header {
  Frame frame;
  Component components[kMaxComponents];
  size_t scan_offset;  // where the entropy-coded bytes start in the file
};

// Reads the header of a plain file: one Huffman-coded scan of 8-bit grey, 4:4:4, 4:2:2 or 4:2:0.
// Returns nothing for every other file, sound or damaged: those are for libjpeg to judge.
std::optional<Header> parse_header(Bytes file);

}  // namespace loaderd::jpeg
