#pragma once

#include <sys/wait.h>
#include <unistd.h>

namespace loaderd::testing {

// Whether `condition` returns true in a forked child, which may change limits and descriptors.
template <class Condition>
bool holds_in_child(const Condition& condition) {
  const pid_t pid = fork();
  if (pid == 0) {
    try {
      _exit(condition() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }
  int status = -1;
  return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

}  // namespace loaderd::testing
