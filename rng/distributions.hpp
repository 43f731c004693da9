#pragma once

#include <array>
#include <numeric>
#include <span>

#include "rng/stream.hpp"

namespace loaderd::rng {

// Two independent standard normal values.
std::array<double, 2> normal_pair(Stream& random);

// Beta(alpha, alpha), for an `alpha` above 0.
double symmetric_beta(Stream& random, double alpha);

// Fills `shares` with a Dirichlet draw whose parameters are all `alpha`.
void symmetric_dirichlet(Stream& random, double alpha, std::span<double> shares);

// 0 to `count - 1`, in any order.
template <size_t kCount>
std::array<int, kCount> random_order(Stream& random) {
  std::array<int, kCount> order{};
  std::ranges::iota(order, 0);
  for (size_t last = kCount - 1; last > 0; --last)
    std::swap(order[last], order[random.below(last + 1)]);
  return order;
}

}  // namespace loaderd::rng
