#include "rng/distributions.hpp"

#include <algorithm>
#include <cmath>

#include "rng/portable_math.hpp"

namespace loaderd::rng {
namespace {

double log_of_uniform(Stream& random) { return portable::log(1 - random.uniform()); }

// Marsaglia and Tsang's method. Small shapes give values that only a logarithm can hold.
double log_of_gamma(Stream& random, double shape) {
  if (shape < 1) {
    const double shrinkage = log_of_uniform(random) / shape;
    return shrinkage + log_of_gamma(random, shape + 1);
  }
  const double mode = shape - 1.0 / 3;
  for (;;) {
    const double normal = normal_pair(random)[0];
    const double root = 1 + normal / std::sqrt(9 * mode);
    if (root <= 0) continue;
    const double cube = root * root * root;
    if (log_of_uniform(random) < normal * normal / 2 + mode * (1 - cube + portable::log(cube))) {
      return portable::log(mode * cube);
    }
  }
}

}  // namespace

// Marsaglia's polar method.
std::array<double, 2> normal_pair(Stream& random) {
  for (;;) {
    const uint64_t bits = random.bits();
    const double x = (static_cast<int32_t>(bits) + 0.5) * 0x1p-31;
    const double y = (static_cast<int32_t>(bits >> 32) + 0.5) * 0x1p-31;
    const double square = x * x + y * y;
    if (square >= 1) continue;
    const double scale = std::sqrt(-2 * portable::log(square) / square);
    return {x * scale, y * scale};
  }
}

double symmetric_beta(Stream& random, double alpha) {
  const double first = log_of_gamma(random, alpha);
  const double second = log_of_gamma(random, alpha);
  return 1 / (1 + portable::exp(second - first));
}

void symmetric_dirichlet(Stream& random, double alpha, std::span<double> shares) {
  for (double& share : shares) share = log_of_gamma(random, alpha);
  const double largest = std::ranges::max(shares);
  double total = 0;
  for (double& share : shares) total += share = portable::exp(share - largest);
  for (double& share : shares) share /= total;
}

}  // namespace loaderd::rng
