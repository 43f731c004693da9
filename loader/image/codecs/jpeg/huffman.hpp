#pragma once

#include <cstdint>

#include "loader/base/host_device.hpp"
#include "loader/image/codecs/jpeg/header.hpp"

// The decoders read a scan with its bits inverted. Long Huffman codes start with many ones, so
// inverted they are small numbers, which suits both a flat table and a count of leading zeros.

namespace loaderd::jpeg {

inline constexpr int kLastPosition = kBlockSize - 1;
// A code and the value bits that follow it.
inline constexpr int kMaxTokenBits = 27;

// What a code means: from the top, zeros skipped (6 bits), value bits (5) and bits in all (5).
struct Code {
  static constexpr int kFieldBits = 5;
  static constexpr int kFieldMask = (1 << kFieldBits) - 1;
  static constexpr int kSkipShift = 2 * kFieldBits;
  // Bits that are no code, or whose value 8-bit samples cannot give, have no length.
  static constexpr uint16_t kInvalid = kLastPosition << kSkipShift;

  uint16_t fields;

  LOADERD_HOST_DEVICE bool is_valid() const { return fields != kInvalid; }
  LOADERD_HOST_DEVICE uint32_t length() const { return fields & kFieldMask; }
  LOADERD_HOST_DEVICE uint32_t value_bits() const { return fields >> kFieldBits & kFieldMask; }
  // How far the token lies past the first position that it could have. The end of a block is a zero
  // that skips to the last position.
  LOADERD_HOST_DEVICE uint32_t skip() const { return fields >> kSkipShift; }

  // The coefficient, or the DC difference, given the 32 inverted bits that start at the code.
  LOADERD_HOST_DEVICE int value(uint32_t inverted) const {
    const uint32_t bits = inverted << (length() - value_bits());
    const int sign = static_cast<int>(bits) >> 31;
    const int magnitude = static_cast<int>((bits ^ ~sign) >> 1 >> (31 - value_bits()));
    return (magnitude ^ sign) - sign;
  }
};

// Any code in one look-up. The first kFineEntries values of the next 16 inverted bits, where the
// long codes are, have an entry each. The others share one for each kCoarseBits leading bits.
struct CodeTable {
  static constexpr int kCoarseBits = 10;
  static constexpr int kCoarseShift = kMaxCodeBits - kCoarseBits;
  static constexpr uint32_t kFineEntries = 2048;
  static constexpr uint32_t kCoarseOffset = kFineEntries - (kFineEntries >> kCoarseShift);
  static constexpr uint32_t kEntries = 3072;

  Code codes[kEntries];

  LOADERD_HOST_DEVICE static uint32_t index_of(uint32_t inverted16) {
    return inverted16 < kFineEntries ? inverted16 : (inverted16 >> kCoarseShift) + kCoarseOffset;
  }
  LOADERD_HOST_DEVICE Code find(uint32_t inverted16) const { return codes[index_of(inverted16)]; }
};

// Where a decoder stands. Two that agree on bit, phase and zigzag position stay in step.
struct Cursor {
  uint32_t bit;
  uint32_t position;  // 64 for each finished block, plus the next token's first possible position
  uint32_t phase;

  LOADERD_HOST_DEVICE uint32_t zigzag() const { return position % kBlockSize; }
  LOADERD_HOST_DEVICE bool is_in_step_with(const Cursor& other) const {
    return bit == other.bit && zigzag() == other.zigzag() && phase == other.phase;
  }
};

// The tables of a scan: a DC and an AC table for luma, and a second pair if chroma has its own.
//
// A phase says which block of the MCU comes next, as far as the tables can tell. When all blocks
// share their tables there is one phase, so a decoder started blind has no block to find.
struct ScanCodes {
  static constexpr int kTables = 4;
  static constexpr uint8_t kPhaseIndexMask = 15;
  // A table's number times 32 is the sum of these, and kSecondPair is also a bit of the phase.
  static constexpr uint8_t kAcTable = 0x20;
  static constexpr uint8_t kSecondPair = 0x40;

  CodeTable tables[kTables];
  uint8_t next_phases[kPhaseIndexMask + 1];  // an MCU starts in phase 0

  // A pair's AC table follows its DC table.
  LOADERD_HOST_DEVICE const CodeTable* pair(uint32_t phase) const {
    return tables + (phase & kSecondPair) / kAcTable;
  }
  // The code at `cursor`, given the 32 inverted bits that start there.
  LOADERD_HOST_DEVICE Code find(const Cursor& cursor, uint32_t inverted) const {
    return pair(cursor.phase)[cursor.zigzag() != 0].find(inverted >> kMaxCodeBits);
  }

  // Moves past a valid code and returns its token's position. As in libjpeg, a run of zeros that
  // passes the end of its block puts the token last.
  LOADERD_HOST_DEVICE uint32_t advance(Cursor& cursor, Code code) const {
    const uint32_t last = cursor.position | kLastPosition;
    uint32_t position = cursor.position + code.skip();
    if (position >= last) {
      position = last;
      cursor.phase = next_phases[cursor.phase & kPhaseIndexMask];
    }
    cursor.bit += code.length();
    cursor.position = position + 1;
    return position;
  }
};

// Returns false for tables that libjpeg refuses, and for the rare ones that do not fit: a third
// pair, or long codes that take more than 1/32 of the code space.
bool build_codes(const Header& header, ScanCodes& codes);

// Whether `build_codes` gives the same for both.
bool have_same_codes(const Header& first, const Header& second);

}  // namespace loaderd::jpeg
