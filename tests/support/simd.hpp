#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <string>

#include "loader/image/pixels/simd.hpp"

namespace loaderd::testing {

// Sets LOADERD_SIMD while it lives, and then goes back to the target of before.
class SimdVariable {
 public:
  explicit SimdVariable(const std::string& value) {
    if (const char* before = std::getenv(kName)) before_ = before;
    setenv(kName, value.c_str(), 1);
  }
  SimdVariable(const SimdVariable&) = delete;
  SimdVariable& operator=(const SimdVariable&) = delete;
  ~SimdVariable() {
    setenv(kName, before_.c_str(), 1);
    select_simd_target();
  }

 private:
  static constexpr const char* kName = "LOADERD_SIMD";
  std::string before_;
};

template <class Body>
void for_each_simd_target(Body body) {
  for (const std::string& target : simd_targets()) {
    CAPTURE(target);
    const SimdVariable variable(target);
    select_simd_target();
    body();
  }
}

}  // namespace loaderd::testing
