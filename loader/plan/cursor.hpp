#pragma once

#include <cstdint>
#include <optional>

namespace loaderd {

struct Place {
  uint64_t epoch = 0;
  uint64_t position = 0;

  Place next_epoch() const { return {epoch + 1, 0}; }
  friend bool operator==(Place, Place) = default;
};

// Tracks what has been delivered, and decides where each pass over the data begins.
class Cursor {
 public:
  // `in_step`: other ranks follow the same shuffle, so this one must not skip an epoch by itself.
  explicit Cursor(bool in_step) : in_step_(in_step) {}

  // Starts a pass: the next epoch, unless the last pass delivered nothing or a place was chosen.
  void begin();
  // `last`: no step follows in this epoch.
  void advance(uint64_t position, bool last);
  // The step that was just passed gave an error, so a saved state must come back to it.
  void mark_failed() { failed_ = true; }
  // It turns out that no step follows in this epoch.
  void complete() { complete_ = delivered_; }
  // The pass has run out.
  void finish();
  // Chooses the epoch of the next pass, or of this one if it has delivered nothing.
  void set_epoch(uint64_t epoch);
  void load(Place place);

  // Where the present pass is.
  Place place() const { return place_; }
  // What the user sees as the epoch and step. It moves to the next epoch when the pass runs out.
  Place shown() const { return just_chosen_ ? *chosen_ : place_; }
  // Where a resumed run goes on.
  Place saved() const;
  // Where another pass would begin.
  Place upcoming() const { return delivered_ ? chosen_.value_or(place_.next_epoch()) : place_; }
  // Where the last batch began, until the pass runs out or another place is chosen.
  Place earlier() const {
    return delivered_ && !just_chosen_ ? Place{place_.epoch, before_} : saved();
  }

 private:
  bool in_step_;
  Place place_;
  uint64_t before_ = 0;
  bool delivered_ = false;
  bool complete_ = false;
  bool failed_ = false;
  std::optional<Place> chosen_;  // by a `set_epoch` that came too late for the present pass
  bool just_chosen_ = false;     // nothing has been delivered since
};

}  // namespace loaderd
