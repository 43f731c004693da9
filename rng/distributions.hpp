#pragma once

#include <array>

#include "rng/stream.hpp"

namespace loaderd::rng {

// Two independent standard normal values.
std::array<double, 2> normal_pair(Stream& random);

// Beta(alpha, alpha), for an `alpha` above 0.
double symmetric_beta(Stream& random, double alpha);

}  // namespace loaderd::rng
