#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace loaderd {

// Measures how long another process that has work leaves its counter unchanged.
class StallWatch {
 public:
  using Seconds = std::chrono::duration<double>;
  // A watcher sleeps no longer than this.
  static constexpr int kCheckMs = 100;

  // The seconds of the stall, after a sleep of `slept`.
  double observe(uint64_t ticks, Seconds slept) {
    // A far longer sleep than was asked for means that the whole job was suspended.
    slept = std::min<Seconds>(slept, std::chrono::milliseconds(2 * kCheckMs));
    stalled_ = ticks == ticks_ ? stalled_ + slept : Seconds{};
    ticks_ = ticks;
    return stalled_.count();
  }

 private:
  uint64_t ticks_ = 0;
  Seconds stalled_{};
};

}  // namespace loaderd
