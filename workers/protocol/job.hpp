#pragma once

#include <cstdint>

// The messages on the rings. A job is one batch. Its request and its result lie in its slot, so the
// coordinator never looks at either.
namespace loaderd {

inline constexpr int32_t kAnyWorker = -1;
inline constexpr int32_t kNoSample = -1;

struct Job {
  uint32_t slot = 0;
  uint32_t sample_count = 0;
  uint32_t run_length = 1;
  bool has_finish = false;  // one more task follows when every run is done
  // A bound job's runs are dealt out from this worker on, and it does the finishing task. Each
  // worker does its bound tasks in the order of their jobs.
  int32_t worker = kAnyWorker;
};

// A run of a job's samples, or its finishing task. No task overwrites its input, so any can be
// redone.
struct Task {
  uint32_t slot = 0;
  uint32_t first = 0;
  uint32_t count = 0;
  bool is_finish = false;

  friend bool operator==(const Task&, const Task&) = default;
};

// How a worker ended, and what it was doing.
struct Death {
  int32_t sample = kNoSample;
  int32_t signal = 0;  // 0 if it exited
  int32_t exit_code = 0;
  bool timed_out = false;
};

struct Completion {
  uint32_t slot = 0;
  bool given_up = false;
  Death cause;  // of giving up
};

}  // namespace loaderd
