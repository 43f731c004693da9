#pragma once

#include <cstdint>

namespace loaderd {

// One rank's part of one step.
struct Share {
  uint64_t first = 0;  // position
  uint64_t count = 0;  // 0 for a rank that sits the step out
  // Not 0 for padding: which repeat of the sample at `first` this is.
  uint32_t repeat = 0;
  uint64_t step_end = 0;  // the position at which the next step starts, on every rank
};

// Cuts an epoch's positions into steps, and steps into the ranks' shares.
struct Sharding {
  uint64_t length = 0;
  uint64_t batch_size = 1;
  uint64_t rank = 0;
  uint64_t world_size = 1;
  bool drop_last = false;
  bool pad = false;

  // Whether any rank has a step at `position`.
  bool has_step(uint64_t position) const;
  Share share(uint64_t position) const;
  // The steps of this rank in a whole epoch.
  uint64_t steps() const;
  uint64_t steps_before(uint64_t position) const;
};

}  // namespace loaderd
