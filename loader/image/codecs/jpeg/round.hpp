#pragma once

#include "loader/image/codecs/jpeg/huffman.hpp"
#include "loader/image/codecs/jpeg/scan.hpp"

namespace loaderd::jpeg {

// The common codes of one table, few enough for two vector registers. The index is made of the
// number of leading zeros, up to 7, and the three bits after the first one: the low exponent bits
// and the high fraction bits of the next 32 bits as a float. Other codes read as invalid.
struct alignas(kCacheLineBytes) ShortCodes {
  static constexpr int kEntries = 64;
  static constexpr int kIndexShift = 20;
  // All smaller bits are raised to this, whose entry is invalid.
  static constexpr uint32_t kSmallestBits = 1 << 24;

  Code codes[kEntries];

  // Modulo kEntries.
  static constexpr uint32_t index_of(uint32_t inverted) {
    return std::bit_cast<uint32_t>(static_cast<float>(inverted)) >> kIndexShift;
  }
  Code& operator[](uint32_t inverted) { return codes[index_of(inverted) % kEntries]; }
};

// One run of the lanes over a stretch of a scan. Each lane starts where it is told, right or wrong,
// and decodes in bursts. A lane that cannot go on fills its burst with zeros for the last position
// of its block, which do no harm.
struct Round {
  static constexpr int kMaxLanes = 64;
  static constexpr int kBurstTokens = 16;
  static constexpr int kMaxBursts = 255;
  // An odd number of cache lines, so that the lanes write to different cache sets.
  static constexpr int kLaneTokens = kMaxBursts * kBurstTokens;

  // Lanes rest from these on, so that their numbers fit 16 bits.
  static constexpr int kRestingBit = (1 << 15) - kBurstTokens * kMaxTokenBits;
  static constexpr int kRestingPosition = (1 << 16) - kBurstTokens * kBlockSize;

  // Every lane's cursor before one burst. Bits count from the lane's first byte.
  struct alignas(kCacheLineBytes) Checkpoint {
    int16_t bits[kMaxLanes];
    uint16_t positions[kMaxLanes];
    uint16_t phases[kMaxLanes];  // in the low byte
  };

  // The bursts in which a lane stood at no code. After each it skipped on and began a new MCU.
  struct Breaks {
    uint8_t count;
    uint8_t bursts[kMaxBursts];
  };

  uint32_t bit(int burst, int lane) const {
    return 8 * first_bytes[lane] + checkpoints[burst].bits[lane];
  }
  Cursor cursor(int burst, int lane) const {
    const Checkpoint& checkpoint = checkpoints[burst];
    return {bit(burst, lane), checkpoint.positions[lane], checkpoint.phases[lane] & 0xFFU};
  }
  void set_cursor(int burst, int lane, Cursor cursor) {
    checkpoints[burst].bits[lane] = static_cast<int16_t>(cursor.bit - 8 * first_bytes[lane]);
    checkpoints[burst].positions[lane] = cursor.position;
    checkpoints[burst].phases[lane] = cursor.phase;
  }
  void start_lane(int lane, Cursor start, uint32_t goal_bit) {
    first_bytes[lane] = start.bit / 8;
    const auto from_start = [&](int64_t bit) {
      return static_cast<int16_t>(std::clamp<int64_t>(bit - start.bit / 8 * 8, 0, kRestingBit));
    };
    goal_bits[lane] = from_start(goal_bit);
    end_bits[lane] = from_start(scan->bits());
    breaks[lane].count = 0;
    set_cursor(0, lane, start);
  }

  alignas(kCacheLineBytes) uint32_t first_bytes[kMaxLanes];
  int16_t goal_bits[kMaxLanes];
  int16_t end_bits[kMaxLanes];
  ShortCodes short_codes[ScanCodes::kTables];
  ScanCodes codes;
  const Scan* scan;
  int lanes;
  // The round ends when no more lanes than this are short of their goal. The others carry on.
  int stragglers;

  int bursts;
  Checkpoint checkpoints[kMaxBursts + 1];
  Breaks breaks[kMaxLanes];
  alignas(kCacheLineBytes) Token tokens[kMaxLanes][kLaneTokens];
};

}  // namespace loaderd::jpeg
