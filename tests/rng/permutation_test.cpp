#include "rng/permutation.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <map>
#include <vector>

namespace loaderd::rng {
namespace {

std::vector<uint64_t> order(uint64_t length, uint64_t seed, uint64_t stream, uint64_t epoch) {
  std::vector<uint64_t> values(length);
  for (uint64_t at = 0; at < length; ++at) values[at] = permute(at, length, seed, stream, epoch);
  return values;
}

// Pearson's statistic stays within five standard deviations of its mean.
template <class Outcome>
void check_uniform(const std::map<Outcome, int>& counts, size_t outcomes, double expected) {
  REQUIRE(counts.size() == outcomes);
  double statistic = 0;
  for (const auto& [outcome, count] : counts) statistic += std::pow(count - expected, 2) / expected;
  const double freedom = outcomes - 1;
  CHECK(statistic < freedom + 5 * std::sqrt(2 * freedom));
}

}  // namespace

TEST_CASE("the shuffle is a bijection around every power of two") {
  for (uint64_t power = 2; power <= 1 << 14; power *= 2) {
    for (const uint64_t length : {power - 1, power, power + 1}) {
      CAPTURE(length);
      std::vector<bool> seen(length);
      for (const uint64_t value : order(length, 7, 1, power)) {
        REQUIRE((value < length && !seen[value]));
        seen[value] = true;
      }
    }
  }
}

TEST_CASE("the shuffle can be undone at any length") {
  for (int bits = 1; bits < 64; ++bits) {
    const uint64_t power = uint64_t{1} << bits;
    for (const uint64_t length : {power - 1, power, power + 1}) {
      for (const uint64_t position : {uint64_t{0}, length / 3, length - 1}) {
        const uint64_t value = permute(position, length, 7, 1, 2);
        REQUIRE(value < length);
        REQUIRE(unpermute(value, length, 7, 1, 2) == position);
      }
    }
  }
}

TEST_CASE("every order of a tiny dataset is equally likely") {
  constexpr int kEach = 60;
  size_t orders = 1;
  for (uint64_t length = 2; length <= 5; ++length) {
    CAPTURE(length);
    orders *= length;
    std::map<std::vector<uint64_t>, int> by_epoch;
    std::map<std::vector<uint64_t>, int> by_seed;
    for (uint64_t trial = 0; trial < orders * kEach; ++trial) {
      ++by_epoch[order(length, 0, 1, trial)];
      ++by_seed[order(length, trial, 1, 0)];
    }
    check_uniform(by_epoch, orders, kEach);
    check_uniform(by_seed, orders, kEach);
  }
}

TEST_CASE("neighbours in a shuffle lie at any distance in the dataset") {
  constexpr int kEach = 30;
  for (const uint64_t length : {16, 17, 256, 257, 1000}) {
    CAPTURE(length);
    std::map<uint64_t, int> distances;
    for (uint64_t epoch = 0; epoch < (length - 1) * kEach; ++epoch) {
      const uint64_t first = permute(0, length, 3, 1, epoch);
      ++distances[(permute(1, length, 3, 1, epoch) + length - first) % length];
    }
    check_uniform(distances, length - 1, kEach);
  }
}

TEST_CASE("seed and stream and epoch each give their own shuffle") {
  std::map<std::vector<uint64_t>, int> orders;
  for (uint64_t n = 0; n < 27; ++n) ++orders[order(50, n % 3, n / 3 % 3, n / 9)];
  CHECK(orders.size() == 27);
}

}  // namespace loaderd::rng
