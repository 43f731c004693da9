#include "shm/descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "shm/inheritance.hpp"

namespace loaderd::shm {

void throw_errno(const std::string& action) {
  throw std::system_error(errno, std::generic_category(), "cannot " + action);
}

Descriptor::Descriptor(int number, const char* action) : number_(number) {
  // In the place of a closed standard stream, it would receive whatever the program prints.
  if (number >= 0 && number <= STDERR_FILENO) {
    number_ = fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(number);
  }
  if (number_ < 0) throw_errno(action);
  track_descriptor(number_);
}

Descriptor::~Descriptor() {
  if (number_ < 0) return;
  untrack_descriptor(number_);
  close(number_);
}

bool Descriptor::wait_readable(int timeout_ms) const {
  pollfd request{number_, POLLIN, 0};
  return poll(&request, 1, timeout_ms) > 0;
}

}  // namespace loaderd::shm
