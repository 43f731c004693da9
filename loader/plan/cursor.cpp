#include "loader/plan/cursor.hpp"

#include <utility>

#include "loader/base/error.hpp"

namespace loaderd {

void Cursor::begin() {
  if (!delivered_) return;
  if (in_step_ && !complete_ && !chosen_) {
    fail(
        ErrorKind::argument,
        "the pass over epoch {} was left unfinished, and the other ranks may not have left theirs; "
        "call set_epoch() on every rank to say which epoch comes next",
        place_.epoch);
  }
  load(upcoming());
}

void Cursor::advance(uint64_t position, bool last) {
  before_ = std::exchange(place_.position, position);
  delivered_ = true;
  complete_ = last;
  failed_ = just_chosen_ = false;
}

Place Cursor::saved() const {
  if (just_chosen_) return shown();
  if (failed_) return {place_.epoch, before_};
  return complete_ ? place_.next_epoch() : place_;
}

void Cursor::finish() { load(chosen_.value_or(place_.next_epoch())); }

void Cursor::set_epoch(uint64_t epoch) {
  if (delivered_) {
    chosen_ = Place{epoch, 0};
    just_chosen_ = true;
  } else if (epoch != place_.epoch) {
    load({epoch, 0});
  }
}

void Cursor::load(Place place) {
  *this = Cursor(in_step_);
  place_ = place;
}

}  // namespace loaderd
