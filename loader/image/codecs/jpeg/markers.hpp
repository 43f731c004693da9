#pragma once

#include <cstdint>

#include "loader/base/bytes.hpp"

namespace loaderd::jpeg {

// A marker is kMarkerPrefix and then one of these codes.
inline constexpr uint8_t kMarkerPrefix = 0xFF;
enum Marker : uint8_t {
  kStuffedZero = 0x00,  // no marker: the prefix was a byte of the scan
  kBaselineFrame = 0xC0,
  kExtendedFrame = 0xC1,
  kHuffmanTables = 0xC4,
  kFirstRestart = 0xD0,
  kStartOfImage = 0xD8,
  kEndOfImage = 0xD9,
  kStartOfScan = 0xDA,
  kQuantTables = 0xDB,
  kRestartInterval = 0xDD,
  kJfifSegment = 0xE0,
  kAdobeSegment = 0xEE,
  kLastAppSegment = 0xEF,
  kComment = 0xFE,
};

// The marker that ends restart interval number `interval`.
constexpr uint8_t restart_marker(size_t interval) { return kFirstRestart + interval % 8; }

// Whether `scan`, the rest of a file after a scan's header, reaches an end-of-image marker with no
// other marker on the way but restart markers in their order.
bool ends_cleanly(Bytes scan, bool has_restarts);

}  // namespace loaderd::jpeg
