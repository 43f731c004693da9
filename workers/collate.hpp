#pragma once

#include "loader/dataset.hpp"
#include "workers/slot.hpp"

namespace loaderd {

// The finishing task of a dataset whose shapes are not known in advance: joins the samples' tensors
// into the batch's. Does nothing if a sample failed.
void collate(const Dataset& dataset, std::span<const Field> fields, Slot& slot);

}  // namespace loaderd
