#pragma once

#include <sys/types.h>

#include <span>
#include <string>
#include <vector>

#include "shm/descriptor.hpp"
#include "workers/protocol/job.hpp"

namespace loaderd {

// A process held by pidfd, so that its exit can be polled for and a recycled pid is never
// signalled.
class Process {
 public:
  explicit Process(pid_t pid);

  pid_t pid() const { return pid_; }
  // Negative if the process was gone before it could be opened.
  int descriptor() const { return descriptor_.number(); }
  bool wait_for_exit(int timeout_ms) const;
  void kill() const;
  // For a child that has exited. Tells nothing if the parent ignores SIGCHLD.
  Death reap() const;

 private:
  pid_t pid_;
  shm::Descriptor descriptor_;
};

// Starts a program that inherits `descriptors`. Safe in a process with threads.
pid_t spawn(std::vector<std::string> arguments, std::span<const int> descriptors);

// A terminal or a job scheduler signals the whole group. The trainer decides what follows, and may
// need its loader for a last checkpoint.
void leave_signals_to_trainer();

void close_descriptors_except(std::vector<int> kept);

}  // namespace loaderd
