#pragma once

#include <span>

#include "rng/stream.hpp"

namespace loaderd::rng {

// Independent standard normal values, in bulk.
void fill_with_normal_noise(Stream& random, std::span<float> values);

}  // namespace loaderd::rng
