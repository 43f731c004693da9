#pragma once

#include "shm/descriptor.hpp"

namespace loaderd::shm {

// Tells when the children forked during its life are gone, and with them their view of this
// process's shared memory. Each of them holds a pipe open until it exits or execs.
class ForkWatch {
 public:
  ForkWatch();

  // Children forked after the first call are not waited for.
  bool children_gone();

 private:
  Descriptor read_end_;
  Descriptor write_end_;
};

}  // namespace loaderd::shm
