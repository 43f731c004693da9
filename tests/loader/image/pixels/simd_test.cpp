#include "tests/support/simd.hpp"

#include "loader/base/error.hpp"

namespace loaderd::testing {

TEST_CASE("LOADERD_SIMD selects each target in any letter case") {
  for (const std::string& target : simd_targets()) {
    std::string lower = target;
    for (char& letter : lower) letter = std::tolower(letter);
    const SimdVariable variable(lower);
    select_simd_target();
    CHECK(simd_target() == target);
  }
}

TEST_CASE("an empty LOADERD_SIMD selects the most capable target") {
  const SimdVariable variable("");
  select_simd_target();
  CHECK(simd_target() == simd_targets().front());
}

TEST_CASE("an unknown LOADERD_SIMD is refused with the names available") {
  const SimdVariable variable("avx9000");
  CHECK_THROWS_WITH_AS(select_simd_target(), doctest::Contains(simd_targets().back().c_str()),
                       Error);
}

}  // namespace loaderd::testing
