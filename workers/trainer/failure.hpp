#pragma once

#include "loader/datasets/dataset.hpp"
#include "workers/protocol/slot.hpp"

namespace loaderd {

// Throws if the completed job failed. Of several failed samples it is always the first that is
// named, so the error does not depend on the workers.
void raise_failure(const Dataset& dataset, Slot& slot, const Completion& completion,
                   double timeout_seconds);

}  // namespace loaderd
