#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace loaderd {

using ByteTable = std::array<uint8_t, 256>;

// Touches no byte past `count`. `from` may be `to`.
void look_up_bytes(const ByteTable& table, const uint8_t* from, size_t count, uint8_t* to);

}  // namespace loaderd
