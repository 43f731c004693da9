#include "loader/base/decimal.hpp"

#include <doctest/doctest.h>

#include <cfloat>

namespace loaderd {

TEST_CASE("numbers in messages have an exponent only when they are very large or small") {
  CHECK(decimal(0.0) == "0");
  CHECK(decimal(-360.0) == "-360");
  CHECK(decimal(0.0001) == "0.0001");
  CHECK(decimal(0.0001F) == "0.0001");
  CHECK(decimal(1 / 1e-6) == "1000000");
  CHECK(decimal(1e-6) == "1e-06");
  CHECK(decimal(1e16) == "1e+16");
  CHECK(decimal(-DBL_MAX) == "-1.7976931348623157e+308");
}

}  // namespace loaderd
