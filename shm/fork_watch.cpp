#include "shm/fork_watch.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

namespace loaderd::shm {

ForkWatch::ForkWatch() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("create a pipe");
  try {
    read_end_ = Descriptor(ends[0], "create a pipe");
  } catch (...) {
    close(ends[1]);
    throw;
  }
  write_end_ = Descriptor(ends[1], "create a pipe");
}

bool ForkWatch::children_gone() {
  write_end_ = {};
  return read_end_.wait_readable(0);
}

}  // namespace loaderd::shm
