#pragma once

#include "loader/dataset.hpp"
#include "loader/ops/batch_transform.hpp"
#include "workers/slot.hpp"

namespace loaderd {

// The finishing task: joins the samples' tensors into the batch's, and applies `transform` unless
// it is null. Does nothing if a sample failed.
void collate(const Dataset& dataset, std::span<const Field> fields, const BatchTransform* transform,
             Slot& slot);

}  // namespace loaderd
