#pragma once

#include "loader/codecs/jpeg/huffman.hpp"
#include "loader/codecs/jpeg/scan.hpp"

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

  static constexpr uint32_t index_of(uint32_t inverted) {
    return (std::bit_cast<uint32_t>(static_cast<float>(inverted)) >> kIndexShift) % kEntries;
  }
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

  // Every lane's cursor before one burst.
  struct alignas(kCacheLineBytes) Checkpoint {
    uint32_t bits[kMaxLanes];
    uint32_t positions[kMaxLanes];
    uint32_t phases[kMaxLanes];  // in the low byte

    Cursor get(int lane) const { return {bits[lane], positions[lane], phases[lane] & 0xFF}; }
    void set(int lane, Cursor cursor) {
      bits[lane] = cursor.bit;
      positions[lane] = cursor.position;
      phases[lane] = cursor.phase;
    }
  };

  // The bursts in which a lane stood at no code. After each it skipped on and began a new MCU.
  struct Breaks {
    uint8_t count;
    uint8_t bursts[kMaxBursts];
  };

  // Given, with the first checkpoint. The round ends when all but `stragglers` lanes have reached
  // their goal bit; those that get there sooner carry on.
  const Scan* scan;
  ScanCodes codes;
  ShortCodes short_codes[ScanCodes::kTables];
  alignas(kCacheLineBytes) uint32_t goals[kMaxLanes];
  int stragglers;

  int bursts;
  Checkpoint checkpoints[kMaxBursts + 1];
  Breaks breaks[kMaxLanes];
  alignas(kCacheLineBytes) Token tokens[kMaxLanes][kLaneTokens];
};

}  // namespace loaderd::jpeg
