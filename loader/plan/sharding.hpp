#pragma once

#include <cstdint>

#include "loader/plan/plan.hpp"

namespace loaderd {

// One rank's part of one step.
struct Share {
  struct Row {
    uint64_t position = 0;
    uint32_t repeat = 0;  // not 0 for padding
  };

  uint64_t first = 0;  // position; rows from `step_end` on are padding
  uint64_t count = 0;  // 0 for a rank that sits the step out
  uint64_t step_start = 0;
  uint64_t step_end = 0;  // the position at which the next step starts, on every rank

  // Padding goes round the step's own samples again.
  Row row(uint64_t number) const;
  // How many of the last rows are padding.
  uint64_t padding() const;
};

// What a short last step is filled up with repeats for.
enum class Pad { never, starved_ranks, equal_shares };

// Cuts an epoch's positions into steps, and steps into the ranks' shares.
struct Sharding {
  uint64_t length = 0;
  uint64_t batch_size = 1;
  uint64_t rank = 0;
  uint64_t world_size = 1;
  bool drop_last = false;
  Pad pad = Pad::never;
  // With any, `drop_last` drops the short ones, and `pad` is not never.
  Groups groups;

  // Whether any rank has a step at `position`.
  bool has_step(uint64_t position) const;
  Share share(uint64_t position) const;
  // The steps of this rank, to the end of the epoch.
  uint64_t steps(uint64_t from = 0) const;
  uint64_t steps_before(uint64_t position) const;
  uint64_t steps_between(uint64_t from, uint64_t to) const;
};

}  // namespace loaderd
