#pragma once

#include <vector>

#include "loader/image/codecs/jpeg/bands.hpp"
#include "loader/image/codecs/jpeg/token_reader.hpp"

namespace loaderd::jpeg {

// Sums the DC differences of all blocks, and makes samples of those that `Bands` needs. It works on
// a chunk of neighbouring MCUs at a time, small enough for the first-level cache.
class BlockAssembler final : public TokenSink {
 public:
  // `bands` has begun.
  void begin(const Kernels& kernels, const Header& header, Bands& bands);
  // The blocks of the scan up to the last one needed.
  uint32_t blocks_needed() const;

  bool take(std::span<Token> tokens, uint32_t origin) override;
  void restart() override { dc_sums_ = {}; }

 private:
  static constexpr int kChunkMcus = 16;
  static constexpr int kMaxMcuBlocks = 6;
  // Filler tokens may name the block after a chunk.
  static constexpr int kChunkSize = (kChunkMcus * kMaxMcuBlocks + kQuadBlocks) * kBlockSize;

  const uint16_t* places_for(const Frame& frame);
  void sum_dc(std::span<const uint16_t> starts, Token* tokens);
  void start_chunk(int mcu_row, int mcu_column);
  void place(std::span<const Token> tokens, uint32_t origin);
  bool finish_chunk();

  const Kernels* kernels_ = nullptr;
  Bands* bands_ = nullptr;
  Frame frame_{};
  // For each number of blocks in an MCU, where in `coefficients_` each position of a chunk goes.
  std::array<std::vector<uint16_t>, kMaxMcuBlocks + 1> place_tables_;
  const uint16_t* places_ = nullptr;

  uint32_t blocks_started_ = 0;
  std::array<int16_t, kMaxComponents> dc_sums_{};
  Box chunk_;  // in MCUs
  uint32_t chunk_first_block_ = 0;
  uint32_t chunk_end_block_ = 0;

  // Rows of blocks: those of luma, then one for each chroma. All zero between chunks.
  alignas(kCacheLineBytes) int16_t coefficients_[kChunkSize] = {};
  bool is_chunk_clear_ = true;
  alignas(kCacheLineBytes) int16_t quantizers_[kMaxComponents][kQuadSize] = {};
  uint16_t starts_[kMaxTokens + kKernelSlack] = {};
};

}  // namespace loaderd::jpeg
