#pragma once

#include <cstdint>

#include "rng/stream.hpp"

namespace loaderd::rng {

// Where `position` goes in a keyed shuffle of [0, length), in O(1) time and memory. Every
// (seed, stream, epoch) gives another shuffle.
uint64_t permute(uint64_t position, uint64_t length, uint64_t seed, uint64_t stream,
                 uint64_t epoch);
// The position that `permute` takes to `value`.
uint64_t unpermute(uint64_t value, uint64_t length, uint64_t seed, uint64_t stream, uint64_t epoch);

}  // namespace loaderd::rng
