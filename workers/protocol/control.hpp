#pragma once

#include <array>
#include <atomic>
#include <span>

#include "shm/ring.hpp"
#include "shm/wakeup.hpp"
#include "workers/protocol/job.hpp"
#include "workers/protocol/scheduler.hpp"

// The control segment: a Control, then one WorkerChannel a worker.
namespace loaderd {

inline constexpr uint32_t kMaxSlots = 2048;
inline constexpr uint32_t kMaxWorkers = 512;
// A coordinator of another version cannot use the segment to say so.
inline constexpr int kWrongVersionExitCode = 78;

// What a worker is doing, so that a death or a stall can be laid at a sample's door. Only that
// worker writes it.
class CurrentSample {
 public:
  void enter(int32_t sample) {
    sample_.store(sample, std::memory_order_release);
    ticks_.store(ticks() + 1, std::memory_order_relaxed);
  }
  int32_t sample() const { return sample_.load(std::memory_order_acquire); }
  uint32_t ticks() const { return ticks_.load(std::memory_order_relaxed); }

 private:
  std::atomic<int32_t> sample_{kNoSample};
  std::atomic<uint32_t> ticks_{0};
};

// Between the coordinator and one worker. It is made anew for a replacement.
struct WorkerChannel {
  shm::Ring<Task, Scheduler::kTasksPerWorker> tasks;
  shm::Ring<Task, Scheduler::kTasksPerWorker> done;
  shm::Signal signal;
  CurrentSample current;
  std::atomic<int32_t> pid{0};
};

// Between the trainer and the coordinator. No more jobs are open than there are slots, so the rings
// never fill.
struct Control {
  uint32_t worker_count = 0;
  double timeout_seconds = 0;  // 0 for none

  std::atomic<bool> stopping{false};
  std::atomic<uint64_t> worker_deaths{0};
  // 0 until the coordinator has started. Under a timeout it then moves for as long as a job is
  // open.
  std::atomic<uint64_t> coordinator_ticks{0};
  // Why the coordinator gave up. Read only after it has exited.
  std::array<char, 1024> last_words{};
  shm::Ring<Job, kMaxSlots> jobs;
  shm::Ring<Completion, kMaxSlots> completions;

  static size_t bytes(uint32_t worker_count) {
    return sizeof(Control) + worker_count * sizeof(WorkerChannel);
  }
  std::span<WorkerChannel> channels() {
    return {reinterpret_cast<WorkerChannel*>(this + 1), worker_count};
  }
};

// The order of the descriptors that a coordinator is started with.
enum CoordinatorDescriptor : size_t {
  kControlDescriptor,
  kTrainerProcessDescriptor,
  kCoordinatorBellDescriptor,
  kTrainerBellDescriptor,
  kFirstSlotDescriptor,
};

}  // namespace loaderd
