// A stand-in for the CUDA module. Its "device memory" is the host's, its streams are queues that
// run as late or as early as CUDA may run them, and its kernels are the real ones, thread by
// thread.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" {

// When a stream runs what it can run.
enum FakePace : int64_t { kEager, kRandom, kOnlyWhenWaitedFor, kHung };

// These two are mirrored in tests/support/gpu.py.
struct FakeSettings {
  FakePace own_pace = kRandom;  // of the streams that loaderd creates
  FakePace default_pace = kEager;
  int64_t device_count = 2;
  int64_t memory_limit = INT64_MAX;
  int64_t miscomputes = 0;
  int64_t refuses_pins = 0;
};
struct FakeCounts {
  int64_t used_devices = 0;  // a bit for each one that would have got a context
  int64_t device_bytes = 0;
  int64_t pinned_bytes = 0;
  int64_t pageable_bytes = 0;  // copied to the device from memory that is not page-locked
  int64_t handles = 0;         // streams and events of loaderd's
  int64_t faults = 0;          // calls that CUDA forbids; each is described on stderr
};

#pragma GCC visibility push(default)
FakeSettings* fake_settings();
FakeCounts* fake_counts();
// Runs all that is queued.
void fake_finish();
void* fake_stream(FakePace pace);
void fake_destroy_stream(void* stream);
// A consumer's kernel that reads a batch.
void fake_read(void* host, const void* device, size_t bytes, void* stream);
#pragma GCC visibility pop
}
