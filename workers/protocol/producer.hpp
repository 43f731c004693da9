#pragma once

#include <sys/types.h>

#include "workers/protocol/control.hpp"
#include "workers/protocol/slot.hpp"

namespace loaderd {

// What a worker does with a task. With no workers, the same code runs in the trainer.
class Producer {
 public:
  virtual ~Producer() = default;
  // In the coordinator. An interpreter does this through its own hooks.
  virtual pid_t fork_worker();
  // In a new worker, before its first task.
  virtual void start(uint32_t /*worker*/) {}
  // In a worker that is asked to exit.
  virtual void stop() {}

  // Runs the task unless its job is cancelled. An error is kept in the slot for the trainer to
  // raise at this batch; only an interruption is thrown.
  void perform(const Task& task, Slot& slot, CurrentSample& current);

 protected:
  // The task may have been begun by a worker that died.
  virtual void run(const Task& task, Slot& slot, CurrentSample& current) = 0;
};

}  // namespace loaderd
