#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <string>

namespace loaderd {

// For a message: as people and Python write it. `{}` would give 1e-04 for 0.0001, and 1e+05 for
// 100000.
template <std::floating_point Real>
std::string decimal(Real number) {
  const auto size = std::abs(number);
  const bool is_plain = size == 0 || (size >= Real(1e-4) && size < Real(1e16));
  std::array<char, 32> digits;
  const auto style = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, style).ptr};
}

}  // namespace loaderd
