#include "loader/image/codecs/jpeg/block_assembler.hpp"

#include <algorithm>

#include "loader/image/codecs/jpeg/arithmetic.hpp"

namespace loaderd::jpeg {
namespace {

// Where each zigzag position of a quad's first block lies in the quad.
constexpr std::array<uint16_t, kBlockSize> kQuadPlaces = [] {
  std::array<int, kBlockSide> ranks{};
  for (int rank = 0; rank < kBlockSide; ++rank) ranks[kPairedFrequencies[rank]] = rank;
  std::array<uint16_t, kBlockSize> places{};
  for (int position = 0; position < kBlockSize; ++position) {
    const int row = ranks[natural_index(position) / kBlockSide];
    const int column = ranks[natural_index(position) % kBlockSide];
    places[position] = (column / 4 * 4 + row / 2) * kSliceSize + column % 4 * 2 + row % 2;
  }
  return places;
}();

}  // namespace

void BlockAssembler::begin(const Kernels& kernels, const Header& header, Bands& bands) {
  kernels_ = &kernels;
  bands_ = &bands;
  frame_ = header.frame;
  places_ = places_for(frame_);
  blocks_started_ = 0;
  restart();
  if (!is_chunk_clear_) std::ranges::fill(coefficients_, 0);
  is_chunk_clear_ = true;
  for (int component = 0; component < frame_.components; ++component) {
    for (int position = 0; position < kBlockSize; ++position) {
      quantizers_[component][kQuadPlaces[position]] =
          static_cast<int16_t>(header.components[component].quantizers[position]);
    }
  }
  start_chunk(bands.mcus().top, bands.mcus().left);
}

uint32_t BlockAssembler::blocks_needed() const {
  const Box mcus = bands_->mcus();
  return ((mcus.bottom() - 1) * frame_.mcu_columns() + mcus.right()) * frame_.mcu_blocks();
}

const uint16_t* BlockAssembler::places_for(const Frame& frame) {
  std::vector<uint16_t>& places = place_tables_[frame.mcu_blocks()];
  const auto add_block = [&](int block) {
    const int first = block / kQuadBlocks * kQuadSize + block % kQuadBlocks * kBlockSide;
    for (const int place : kQuadPlaces) places.push_back(first + place);
  };
  if (!places.empty()) return places.data();
  for (int mcu = 0; mcu < kChunkMcus; ++mcu) {
    for (int row = 0; row < frame.luma_rows; ++row) {
      for (int column = 0; column < frame.luma_columns; ++column) {
        add_block((row * kChunkMcus + mcu) * frame.luma_columns + column);
      }
    }
    for (int block = frame.luma_blocks(); block < frame.mcu_blocks(); ++block) {
      add_block(block * kChunkMcus + mcu);
    }
  }
  add_block(frame.mcu_blocks() * kChunkMcus);
  return places.data();
}

bool BlockAssembler::take(std::span<Token> tokens, uint32_t origin) {
  const uint32_t first_block = blocks_started_;
  const size_t count = kernels_->find_blocks(tokens, starts_);
  sum_dc({starts_, count}, tokens.data());
  blocks_started_ += count;
  const auto first_token = [&](uint32_t block) -> size_t {
    if (block < first_block) return 0;
    return block < blocks_started_ ? starts_[block - first_block] : tokens.size();
  };
  while (chunk_first_block_ < blocks_started_) {
    place(tokens.first(first_token(chunk_end_block_)).subspan(first_token(chunk_first_block_)),
          origin);
    if (chunk_end_block_ >= blocks_started_) break;
    if (!finish_chunk()) return false;
  }
  return true;
}

// Replaces each DC difference with the coefficient.
void BlockAssembler::sum_dc(std::span<const uint16_t> starts, Token* tokens) {
  const Frame frame = frame_;
  const auto sum = [&](int16_t& total, uint16_t start) {
    total = static_cast<int16_t>(total + tokens[start].value);
    tokens[start].value = total;
  };
  auto [luma, cb, cr] = dc_sums_;
  const int luma_blocks = frame.luma_blocks();
  const int mcu_blocks = frame.mcu_blocks();
  int block = blocks_started_ % mcu_blocks;
  for (const uint16_t start : starts) {
    if (block < luma_blocks) {
      sum(luma, start);
    } else if (block == luma_blocks) {
      sum(cb, start);
    } else {
      sum(cr, start);
    }
    if (++block == mcu_blocks) block = 0;
  }
  dc_sums_ = {luma, cb, cr};
}

void BlockAssembler::start_chunk(int mcu_row, int mcu_column) {
  chunk_ = {mcu_column, mcu_row, std::min(kChunkMcus, bands_->mcus().right() - mcu_column), 1};
  chunk_first_block_ = (mcu_row * frame_.mcu_columns() + mcu_column) * frame_.mcu_blocks();
  chunk_end_block_ = chunk_first_block_ + chunk_.width * frame_.mcu_blocks();
}

void BlockAssembler::place(std::span<const Token> tokens, uint32_t origin) {
  is_chunk_clear_ = false;
  const ptrdiff_t shift = static_cast<int32_t>(origin - chunk_first_block_ * kBlockSize);
  const uint16_t* const places = places_;
  // Loads are what limits this loop, so one of them brings two tokens.
  const size_t paired = tokens.size() & ~size_t{1};
#pragma GCC unroll 2
  for (size_t index = 0; index < paired; index += 2) {
    uint64_t pair = 0;
    std::memcpy(&pair, &tokens[index], sizeof pair);
    coefficients_[places[shift + static_cast<uint16_t>(pair)]] = static_cast<int16_t>(pair >> 16);
    coefficients_[places[shift + static_cast<uint16_t>(pair >> 32)]] =
        static_cast<int16_t>(pair >> 48);
  }
  if (!tokens.empty()) coefficients_[places[shift + tokens.back().position]] = tokens.back().value;
}

// Returns whether there is another chunk to do.
bool BlockAssembler::finish_chunk() {
  const Box mcus = bands_->mcus();
  const ptrdiff_t stride = bands_->stride();
  int16_t* quads = coefficients_;
  for (int component = 0; component < frame_.components; ++component) {
    const int columns = component == 0 ? frame_.luma_columns : 1;
    const int rows = component == 0 ? frame_.luma_rows : 1;
    uint8_t* const samples =
        bands_->samples(component) + (chunk_.left - mcus.left) * columns * kBlockSide;
    for (int row = 0; row < rows; ++row, quads += kChunkMcus * columns * kBlockSize) {
      if (!kernels_->transform_blocks(quads, chunk_.width * columns, quantizers_[component],
                                      samples + row * kBlockSide * stride, stride)) {
        return false;
      }
    }
  }
  is_chunk_clear_ = true;
  if (chunk_.right() < mcus.right()) {
    start_chunk(chunk_.top, chunk_.right());
    return true;
  }
  bands_->finish_row(chunk_.top);
  start_chunk(chunk_.bottom(), mcus.left);
  return chunk_.top < mcus.bottom();
}

}  // namespace loaderd::jpeg
