#include "shm/wakeup.hpp"

#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace loaderd::shm {

// std::atomic::wait is not used: it may be private to a process.
void Signal::wait(uint32_t ticket) {
  sleeping_.store(true);
  if (count_.load() == ticket) syscall(SYS_futex, &count_, FUTEX_WAIT, ticket, nullptr);
  sleeping_.store(false);
}

void Signal::notify() {
  ++count_;
  if (sleeping_.load()) syscall(SYS_futex, &count_, FUTEX_WAKE, 1);
}

Bell::Bell() : descriptor_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an eventfd") {}

void Bell::ring() const { eventfd_write(descriptor(), 1); }

void Bell::silence() const {
  eventfd_t rings = 0;
  eventfd_read(descriptor(), &rings);
}

}  // namespace loaderd::shm
