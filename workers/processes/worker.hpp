#pragma once

#include "workers/protocol/control.hpp"
#include "workers/protocol/producer.hpp"

namespace loaderd {

// Performs the tasks on a worker's channel until the pool is stopped.
void serve_tasks(Control& control, uint32_t worker, std::span<Slot> slots,
                 const shm::Bell& coordinator, Producer& producer);

}  // namespace loaderd
