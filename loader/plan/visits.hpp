#pragma once

#include <cstdint>
#include <unordered_map>

namespace loaderd {

// Counts how often each index has come up in an order that cannot be computed.
class Visits {
 public:
  // The number of earlier calls with this index.
  uint32_t count(uint64_t index) {
    const uint64_t bit = uint64_t{1} << (index % 64);
    uint64_t& seen = seen_[index / 64];
    if ((seen & bit) != 0) return ++repeats_[index];
    seen |= bit;
    return 0;
  }

 private:
  // Most indices come up once and lie close together, so they take a bit each.
  std::unordered_map<uint64_t, uint64_t> seen_;
  std::unordered_map<uint64_t, uint32_t> repeats_;
};

}  // namespace loaderd
