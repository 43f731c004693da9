#include "workers/processes/worker.hpp"

namespace loaderd {

void serve_tasks(Control& control, uint32_t worker, std::span<Slot> slots,
                 const shm::Bell& coordinator, Producer& producer) {
  WorkerChannel& channel = control.channels()[worker];
  producer.start(worker);
  for (;;) {
    const uint32_t ticket = channel.signal.ticket();
    if (control.stopping) break;
    const std::optional<Task> task = channel.tasks.pop();
    if (!task) {
      channel.signal.wait(ticket);
      continue;
    }
    producer.perform(*task, slots[task->slot], channel.current);
    // A death before this push has the task redone. A death after it rings the coordinator too.
    if (!channel.done.push(*task)) fail(ErrorKind::internal, "a worker's ring is full");
    coordinator.ring();
  }
  producer.stop();
}

}  // namespace loaderd
