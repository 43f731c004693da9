#pragma once

#include <array>
#include <functional>
#include <vector>

#include "workers/protocol/job.hpp"

// A trainer, a coordinator and workers that take turns, one small step at a time, on the real rings
// and Scheduler. It requires of every run that:
// - each job completes once, with all its samples made, unless a sample has earned its giving up;
// - no two workers make a sample at once, and none holds a task of a completed job;
// - a finishing task follows all of its job's runs, and bound jobs keep their worker and order;
// - no side sleeps while there is work for it.
namespace loaderd::testing {

struct Scenario {
  uint32_t worker_count = 1;
  uint32_t slot_count = 1;
  std::vector<Job> jobs;
  int kills = 0;
  int stalls = 0;
  int32_t poison = kNoSample;  // this sample of the first job kills whoever makes it
};

// The situations that call for recovery.
enum Branch : size_t {
  kDiedIdle,
  kDiedInSample,
  kDiedBeforeReport,
  kDiedWithUnreadReport,
  kDiedWithTwoTasks,
  kDiedInFinish,
  kGaveUpOnDeaths,
  kGaveUpOnStall,
  kBranchCount,
};
using Coverage = std::array<int, kBranchCount>;

// Picks one of so many possible next steps.
using Choose = std::function<size_t(size_t count)>;

// With `fault_odds` above 1, a kill or a stall is on offer at only one step in so many.
void simulate(const Scenario& scenario, const Choose& choose, size_t fault_odds,
              Coverage& coverage);

}  // namespace loaderd::testing
