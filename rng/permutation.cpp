#include "rng/permutation.hpp"

#include <algorithm>
#include <bit>

namespace loaderd::rng {
namespace {

constexpr int kMinBits = 4;
// A Feistel network with narrow halves needs more rounds to come close to uniform.
constexpr int kNarrowBits = 8;
constexpr uint64_t kNarrowRounds = 24;
constexpr uint64_t kWideRounds = 8;

template <bool kForward>
uint64_t walk(uint64_t position, uint64_t length, uint64_t seed, uint64_t stream, uint64_t epoch) {
  if (length <= 1) return 0;
  const int bits = std::max<int>(kMinBits, std::bit_width(length - 1));
  const int low_bits = bits / 2;
  const uint64_t low_mask = (uint64_t{1} << low_bits) - 1;
  const uint64_t high_mask = (uint64_t{1} << (bits - low_bits)) - 1;
  const uint64_t rounds = bits <= kNarrowBits ? kNarrowRounds : kWideRounds;
  const auto scramble = [&](uint64_t round, uint64_t half) {
    return philox({round, half, epoch, length}, {seed, stream})[0];
  };
  // Cycle walking: permute a power of two again and again until the value is in range. Halves are
  // added, because XOR would reach only the even permutations.
  do {
    uint64_t low = position & low_mask;
    uint64_t high = position >> low_bits;
    for (uint64_t round = 0; round < rounds; round += 2) {
      if constexpr (kForward) {
        low = (low + scramble(round, high)) & low_mask;
        high = (high + scramble(round + 1, low)) & high_mask;
      } else {
        high = (high - scramble(rounds - round - 1, low)) & high_mask;
        low = (low - scramble(rounds - round - 2, high)) & low_mask;
      }
    }
    position = high << low_bits | low;
  } while (position >= length);
  return position;
}

}  // namespace

uint64_t permute(uint64_t position, uint64_t length, uint64_t seed, uint64_t stream,
                 uint64_t epoch) {
  return walk<true>(position, length, seed, stream, epoch);
}

uint64_t unpermute(uint64_t value, uint64_t length, uint64_t seed, uint64_t stream,
                   uint64_t epoch) {
  return walk<false>(value, length, seed, stream, epoch);
}

}  // namespace loaderd::rng
