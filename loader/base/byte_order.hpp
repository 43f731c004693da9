#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace loaderd {

// The number stored at `data`, at any alignment.
template <class T>
T load(const uint8_t* data, std::endian order = std::endian::little) {
  if constexpr (std::is_floating_point_v<T>) {
    using Bits = std::conditional_t<sizeof(T) == sizeof(uint32_t), uint32_t, uint64_t>;
    return std::bit_cast<T>(load<Bits>(data, order));
  } else {
    T value;
    std::memcpy(&value, data, sizeof value);
    return order == std::endian::native ? value : std::byteswap(value);
  }
}

}  // namespace loaderd
