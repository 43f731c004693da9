#include "rng/stream.hpp"

#include <doctest/doctest.h>

#include <cstdlib>
#include <set>

namespace loaderd::rng {

// From tests/kat_vectors of Random123 (D. E. Shaw Research).
TEST_CASE("Philox gives the published answers") {
  constexpr uint64_t kOnes = UINT64_MAX;
  CHECK(philox({0, 0, 0, 0}, {0, 0}) ==
        Block{0x16554d9eca36314c, 0xdb20fe9d672d0fdc, 0xd7e772cee186176b, 0x7e68b68aec7ba23b});
  CHECK(philox({kOnes, kOnes, kOnes, kOnes}, {kOnes, kOnes}) ==
        Block{0x87b092c3013fe90b, 0x438c3c67be8d0224, 0x9cc7d7c69cd777b6, 0xa09caebf594f0ba0});
  CHECK(philox({0x243f6a8885a308d3, 0x13198a2e03707344, 0xa4093822299f31d0, 0x082efa98ec4e6c89},
               {0x452821e638d01377, 0xbe5466cf34e90c6c}) ==
        Block{0xa528f45403e61d95, 0x38c72dbd566e9788, 0xa5a1610e72fd18b5, 0x57bd43b5e52b7fe6});
}

TEST_CASE("no part of a key can stand in for another") {
  std::set<uint64_t> words;
  constexpr uint32_t kKeys = 3 * 3 * 3 * 3 * 3 * 3;
  for (uint32_t n = 0; n < kKeys; ++n) {
    Stream stream({n % 3, n / 3 % 3, n / 9 % 3, n / 27 % 3, n / 81 % 3}, stream_id("op", n / 243));
    for (int draw = 0; draw < 10; ++draw) words.insert(stream.bits());
  }
  CHECK(words.size() == kKeys * 10);
}

TEST_CASE("a bounded draw has no bias even for a huge bound") {
  // A remainder would favour the lowest third, and a bare product the multiples of three.
  constexpr uint64_t kBound = uint64_t{3} << 62;
  Stream stream({}, 0);
  int lowest_third = 0;
  int multiples = 0;
  for (int draw = 0; draw < 30'000; ++draw) {
    const uint64_t value = stream.below(kBound);
    REQUIRE(value < kBound);
    lowest_third += value < kBound / 3 ? 1 : 0;
    multiples += value % 3 == 0 ? 1 : 0;
  }
  CHECK(std::abs(lowest_third - 10'000) < 400);
  CHECK(std::abs(multiples - 10'000) < 400);
}

TEST_CASE("a chance of 0 never comes and one of 1 always does") {
  Stream stream({}, 0);
  for (int draw = 0; draw < 1000; ++draw) REQUIRE((!stream.chance(0) && stream.chance(1)));
}

}  // namespace loaderd::rng
