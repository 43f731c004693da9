#pragma once

#include "gpu/kernels/staged_image.hpp"

// What one thread does with its piece of a scan.
namespace loaderd::gpu {

// As in jpeg::Scan, whose header is not for the device's compiler.
inline constexpr uint32_t kGapBits = 48;

class BitReader {
 public:
  LOADERD_HOST_DEVICE BitReader(const uint32_t* words, uint32_t bit)
      : words_(words), index_(bit / 32), high_(load(index_)), low_(load(index_ + 1)) {}

  // The 32 bits from `bit` on, which never moves back.
  LOADERD_HOST_DEVICE uint32_t peek(uint32_t bit) {
    while (index_ < bit / 32) {
      high_ = low_;
      low_ = load(++index_ + 1);
    }
    return static_cast<uint32_t>((uint64_t{high_} << 32 | low_) << bit % 32 >> 32);
  }

  // The bit after the next one that is set. From an interval's padding, that is the next interval.
  LOADERD_HOST_DEVICE uint32_t skip_zeros(uint32_t bit) {
    while (peek(bit) >> 24 == 0) bit += 8;
    while (peek(bit) >> 31 == 0) ++bit;
    return bit + 1;
  }

 private:
  LOADERD_HOST_DEVICE uint32_t load(uint32_t index) const {
    const uint32_t word = words_[index];
    return word << 24 | (word & 0xFF00) << 8 | (word >> 8 & 0xFF00) | word >> 24;
  }

  const uint32_t* words_;
  uint32_t index_;
  uint32_t high_;
  uint32_t low_;
};

// Where a decoder that starts at `cursor`, rightly or not, stands once it has reached `end_bit`.
LOADERD_HOST_DEVICE inline jpeg::Cursor skim(const jpeg::ScanCodes& codes, const uint32_t* scan,
                                             jpeg::Cursor cursor, uint32_t end_bit) {
  BitReader reader(scan, cursor.bit);
  while (cursor.bit < end_bit) {
    const jpeg::Code code = codes.find(cursor, reader.peek(cursor.bit));
    if (code.is_valid()) {
      codes.advance(cursor, code);
    } else {
      cursor = {reader.skip_zeros(cursor.bit), cursor.position - cursor.zigzag(), 0};
    }
  }
  return cursor;
}

// Follows the blocks of a scan, with no division on the way.
class BlockWalk {
 public:
  LOADERD_HOST_DEVICE BlockWalk(const JpegPlan& plan, int block)
      : kept_(plan.mcus),
        mcu_blocks_(plan.frame.mcu_blocks()),
        columns_(plan.frame.mcu_columns()),
        interval_mcus_(plan.frame.restart_interval == 0 ? plan.frame.mcus()
                                                        : plan.frame.restart_interval),
        block_(block),
        in_mcu_(block % mcu_blocks_),
        column_(block / mcu_blocks_ % columns_),
        row_(block / mcu_blocks_ / columns_),
        interval_(block / mcu_blocks_ / interval_mcus_),
        in_interval_(block / mcu_blocks_ % interval_mcus_) {}

  LOADERD_HOST_DEVICE void advance() {
    ++block_;
    if (++in_mcu_ < mcu_blocks_) return;
    in_mcu_ = 0;
    if (++column_ == columns_) {
      column_ = 0;
      ++row_;
    }
    if (++in_interval_ == interval_mcus_) {
      in_interval_ = 0;
      ++interval_;
    }
  }

  LOADERD_HOST_DEVICE int block() const { return block_; }
  LOADERD_HOST_DEVICE int in_mcu() const { return in_mcu_; }
  LOADERD_HOST_DEVICE int interval() const { return interval_; }
  LOADERD_HOST_DEVICE bool begins_interval() const { return in_mcu_ == 0 && in_interval_ == 0; }
  // The block's coefficients among `kept`, or null if the result does not depend on them.
  LOADERD_HOST_DEVICE int16_t* place(Coefficients* kept) const {
    const int column = column_ - kept_.left;
    const int row = row_ - kept_.top;
    if (column < 0 || column >= kept_.width || row < 0 || row >= kept_.height) return nullptr;
    return kept[(row * kept_.width + column) * mcu_blocks_ + in_mcu_].values;
  }

 private:
  Box kept_;
  int mcu_blocks_;
  int columns_;
  int interval_mcus_;
  int block_;
  int in_mcu_;
  int column_;
  int row_;
  int interval_;
  int in_interval_;
};

enum class PieceEnd { sound, last_block, odd };

// Stores the coefficients from `cursor`, which is in block number `block`, up to `end_bit`. It
// stands where `skim` stood at every step, unless it finds the scan odd.
LOADERD_HOST_DEVICE inline PieceEnd store_piece(const ImageView& image,
                                                const jpeg::ScanCodes& codes,
                                                const uint8_t* natural_indices, jpeg::Cursor cursor,
                                                int block, uint32_t end_bit) {
  const JpegPlan& plan = image.plan();
  const int end_block = plan.mcus_to_decode() * plan.frame.mcu_blocks();
  if (block >= end_block) return PieceEnd::sound;
  auto* const differences = image.scratch<int16_t>(plan.dc_at);
  BitReader reader(plan.scan(), cursor.bit);
  BlockWalk walk(plan, block);
  int16_t* coefficients = walk.place(image.scratch<Coefficients>());
  while (cursor.bit < end_bit) {
    const uint32_t bits = reader.peek(cursor.bit);
    const jpeg::Code code = codes.find(cursor, bits);
    if (!code.is_valid()) {
      if (cursor.zigzag() != 0 || !walk.begins_interval() || walk.block() == 0)
        return PieceEnd::odd;
      const uint32_t gap = plan.gaps()[walk.interval() - 1];
      if (cursor.bit > gap) return PieceEnd::odd;
      cursor.bit = gap + kGapBits;
      continue;
    }
    const auto value = static_cast<int16_t>(code.value(bits));
    const uint32_t zigzag = codes.advance(cursor, code) % jpeg::kBlockSize;
    if (zigzag == 0) {
      differences[walk.block()] = value;
    } else if (value != 0 && coefficients != nullptr) {
      coefficients[natural_indices[zigzag]] = value;
    }
    if (zigzag != jpeg::kLastPosition) continue;

    const uint32_t gap = plan.gaps()[walk.interval()];
    walk.advance();
    if (cursor.bit > gap) return PieceEnd::odd;
    if (walk.block() == end_block) return PieceEnd::last_block;
    if (walk.begins_interval() && (gap - cursor.bit >= 8 || reader.peek(cursor.bit) != 0)) {
      return PieceEnd::odd;
    }
    coefficients = walk.place(image.scratch<Coefficients>());
  }
  return PieceEnd::sound;
}

// The running DC value of each component.
struct DcSums {
  int16_t values[jpeg::kMaxComponents];
  bool restarted;  // the sums before these do not count

  LOADERD_HOST_DEVICE DcSums then(DcSums later) const {
    if (later.restarted) return later;
    for (int component = 0; component < jpeg::kMaxComponents; ++component) {
      later.values[component] = static_cast<int16_t>(later.values[component] + values[component]);
    }
    return later;
  }
};

// Adds the DC differences of the blocks from `first` up to `end`. Each block's sum is stored in
// `kept` unless that is null.
LOADERD_HOST_DEVICE inline DcSums sum_dc(const ImageView& image, int first, int end, DcSums sums,
                                         Coefficients* kept) {
  const JpegPlan& plan = image.plan();
  const jpeg::Frame frame = plan.frame;
  const auto* const differences = image.scratch<int16_t>(plan.dc_at);
  for (BlockWalk walk(plan, first); walk.block() < end; walk.advance()) {
    if (walk.begins_interval()) sums = {{}, true};
    int16_t& sum = sums.values[frame.component_of(walk.in_mcu())];
    sum = static_cast<int16_t>(sum + differences[walk.block()]);
    if (int16_t* place = kept == nullptr ? nullptr : walk.place(kept)) place[0] = sum;
  }
  return sums;
}

}  // namespace loaderd::gpu
