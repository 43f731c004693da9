#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "loader/base/byte_order.hpp"
#include "loader/image/codecs/jpeg/kernels.hpp"

namespace loaderd::jpeg {

// A file's entropy-coded bits, inverted and without stuffing or markers.
//
// After each restart interval, and after the last, comes a gap: zeros and then a single one. Zeros
// are no code, so any decoder stops there, and can find the next interval without a list of them.
class Scan {
 public:
  static constexpr uint32_t kGapBits = 48;
  // The fewest bits that `peek` gives.
  static constexpr int kPeekBits = 57;

  // Returns false unless the scan has just the restart markers that `frame` calls for, and then an
  // end-of-image marker. `bytes` is the rest of the file after the header.
  bool load(const Kernels& kernels, const Frame& frame, Bytes bytes);

  const uint8_t* bytes() const { return bytes_.data(); }
  // With the last gap. Enough zeros follow for any decoder to stop, and to read ahead.
  uint32_t bits() const { return gaps_.back() + kGapBits; }
  // The first bit of each gap.
  std::span<const uint32_t> gaps() const { return gaps_; }

  uint64_t peek(uint32_t bit) const {
    return loaderd::load<uint64_t>(bytes() + bit / 8, std::endian::big) << bit % 8;
  }
  // Where to go on from bits that are no code. If they were padding, that is the next interval.
  uint32_t skip_zeros(uint32_t bit) const {
    return bit + std::min(std::countl_zero(peek(bit)) + 1, kPeekBits);
  }

 private:
  Scratch<uint8_t> bytes_;
  std::vector<uint32_t> gaps_;
};

}  // namespace loaderd::jpeg
