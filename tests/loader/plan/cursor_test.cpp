#include "loader/plan/cursor.hpp"

#include <doctest/doctest.h>

#include "loader/base/error.hpp"

namespace loaderd {
namespace {

Cursor after_one_batch(bool in_step, bool last = false) {
  Cursor cursor(in_step);
  cursor.begin();
  cursor.advance(8, last);
  return cursor;
}

Place next_pass(Cursor& cursor) {
  cursor.begin();
  return cursor.place();
}

}  // namespace

TEST_CASE("a pass that delivered nothing is begun again") {
  Cursor cursor(true);
  CHECK(next_pass(cursor) == Place{0, 0});
  CHECK(next_pass(cursor) == Place{0, 0});
}

TEST_CASE("a whole pass is followed by the next epoch, whether or not its end was seen") {
  for (const bool seen : {false, true}) {
    Cursor cursor = after_one_batch(true, /*last=*/true);
    if (seen) cursor.finish();
    CHECK(cursor.saved() == Place{1, 0});
    CHECK(next_pass(cursor) == Place{1, 0});
  }
}

TEST_CASE("an abandoned pass is followed by the next epoch") {
  Cursor cursor = after_one_batch(false);
  CHECK(cursor.saved() == Place{0, 8});
  CHECK(next_pass(cursor) == Place{1, 0});
}

TEST_CASE("a rank that abandons a pass must be told its next epoch") {
  Cursor cursor = after_one_batch(true);
  CHECK_THROWS_WITH_AS(cursor.begin(), doctest::Contains("set_epoch"), Error);
  cursor.set_epoch(0);
  CHECK(next_pass(cursor) == Place{0, 0});
}

TEST_CASE("an epoch chosen during a pass waits for the next") {
  Cursor cursor = after_one_batch(false);
  cursor.set_epoch(5);
  CHECK(cursor.saved() == Place{5, 0});
  cursor.advance(16, false);
  CHECK(cursor.saved() == Place{0, 16});
  cursor.finish();
  CHECK(next_pass(cursor) == Place{5, 0});
}

TEST_CASE("a loaded position survives the choice of its own epoch only") {
  Cursor cursor = after_one_batch(true);
  cursor.load({3, 40});
  cursor.set_epoch(3);
  CHECK(next_pass(cursor) == Place{3, 40});
  cursor.set_epoch(4);
  CHECK(next_pass(cursor) == Place{4, 0});
}

}  // namespace loaderd
