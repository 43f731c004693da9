#include "workers/protocol/producer.hpp"

#include <unistd.h>

namespace loaderd {

pid_t Producer::fork_worker() { return fork(); }

void Producer::perform(const Task& task, Slot& slot, CurrentSample& current) {
  current.enter(kNoSample);
  try {
    if (!slot.header().cancelled) run(task, slot, current);
  } catch (...) {
    const Error error = current_error();
    if (error.kind() == ErrorKind::interrupted) throw;
    // A run's error goes on its own first sample, which no other worker writes.
    const bool whole = task.is_finish || task.count == 0;
    slot.fail(whole ? slot.header().outcome : slot.samples()[task.first].outcome, error);
  }
  current.enter(kNoSample);
  slot.unmap_outgrown();
}

}  // namespace loaderd
