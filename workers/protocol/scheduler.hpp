#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "workers/protocol/job.hpp"

namespace loaderd {

// The coordinator's decisions, with no system calls, so that a test can drive it through any order
// of completions and deaths.
class Scheduler {
 public:
  // The second task keeps a worker busy while the coordinator hears about the first.
  static constexpr uint32_t kTasksPerWorker = 2;
  static constexpr int kDeathsPerSample = 3;
  // Deaths between samples are more likely the doing of something outside.
  static constexpr int kDeathsOutsideSamples = 12;

  struct Assignment {
    uint32_t worker;
    Task task;
  };

  explicit Scheduler(uint32_t worker_count) : held_(worker_count) {}

  void submit(const Job& job);
  // The next task to hand out, if a worker has room for one.
  std::optional<Assignment> assign();
  // The worker has done the oldest task that it holds.
  void task_done(uint32_t worker);
  // Only after the worker's exit is confirmed, and after `task_done` for all that it reported.
  void worker_died(uint32_t worker, const Death& death);
  // A job that no worker will touch again.
  std::optional<Completion> take_completion();

  bool busy(uint32_t worker) const { return !held_[worker].empty(); }

 private:
  struct OpenJob {
    Job job;              // `has_finish` is cleared when that task is queued
    uint64_t number = 0;  // in the order submitted
    uint32_t open_tasks = 0;
    std::map<std::pair<uint32_t, int32_t>, int> deaths;  // by task and sample
    Completion completion;
  };

  bool may_take(uint32_t worker, const Task& task) const;
  void give_up(OpenJob& open, const Death& death);
  void close_task(uint32_t slot);

  std::map<uint32_t, OpenJob> jobs_;  // by slot
  uint64_t submitted_ = 0;
  std::deque<Task> waiting_;
  std::vector<std::deque<Task>> held_;
  std::deque<Completion> completions_;
};

}  // namespace loaderd
