#pragma once

#include <atomic>
#include <cstdint>

#include "shm/descriptor.hpp"

// Two ways to sleep until another process has pushed to a ring. Neither holds a lock, so neither is
// harmed by the death of a sleeper or a waker.
namespace loaderd::shm {

// Lives in shared memory, for one sleeper that waits for nothing else.
class Signal {
 public:
  // Read this before looking at the ring, and pass it to `wait` if the ring was empty.
  uint32_t ticket() const { return count_.load(); }
  // Returns at once if there has been a `notify` since `ticket`. May return for no reason.
  void wait(uint32_t ticket);
  void notify();

 private:
  std::atomic<uint32_t> count_{0};
  std::atomic<bool> sleeping_{false};
};

// An eventfd, for a sleeper that also polls for the death of a process.
class Bell {
 public:
  Bell();
  explicit Bell(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

  int descriptor() const { return descriptor_.number(); }
  void ring() const;
  // Call this before looking at the rings.
  void silence() const;

 private:
  Descriptor descriptor_;
};

}  // namespace loaderd::shm
