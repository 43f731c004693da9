#pragma once

#include <bit>

#include "loader/bytes.hpp"

namespace loaderd {

// The unsigned number in the `count` bytes at `data`, four at most.
inline uint32_t load_unsigned(const uint8_t* data, int count, std::endian order) {
  uint32_t value = 0;
  for (int byte = 0; byte < count; ++byte) {
    value = value << 8 | data[order == std::endian::big ? byte : count - 1 - byte];
  }
  return value;
}

}  // namespace loaderd
