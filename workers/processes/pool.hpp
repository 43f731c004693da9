#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "workers/protocol/producer.hpp"

namespace loaderd {

// The trainer's end of whatever runs the jobs. Once it is destroyed, no job is running.
class Pool {
 public:
  virtual ~Pool() = default;
  virtual void submit(const Job& job) = 0;
  virtual std::optional<Completion> take_completion() = 0;
  // Returns when a job may have completed, a signal arrives or the time is up. False if the
  // coordinator is gone.
  virtual bool wait(int timeout_ms) = 0;
  // Why the coordinator is gone, or nothing if it was killed.
  virtual std::string failure() const { return {}; }

  virtual uint64_t worker_deaths() const { return 0; }
  // The coordinator, then the workers.
  virtual std::vector<pid_t> processes() const { return {}; }
};

// Runs tasks in the trainer, during `wait`.
std::unique_ptr<Pool> make_inline_pool(std::span<Slot> slots, std::shared_ptr<Producer> producer);

struct ProcessPoolOptions {
  uint32_t worker_count = 1;
  double timeout_seconds = 0;
  // Starts a process that calls `run_coordinator` with these descriptors.
  std::function<pid_t(std::span<const int> descriptors)> launch;
  bool launcher_reaps = false;
};
std::unique_ptr<Pool> make_process_pool(std::span<Slot> slots, const ProcessPoolOptions& options);

}  // namespace loaderd
