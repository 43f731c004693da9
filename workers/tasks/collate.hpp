#pragma once

#include "loader/datasets/dataset.hpp"
#include "loader/image/batch_transform.hpp"
#include "workers/protocol/slot.hpp"

namespace loaderd {

// The finishing task: joins the samples' tensors into the batch's, and applies `transform` unless
// it is null. Does nothing if a sample failed.
void collate(const Dataset& dataset, std::span<const Field> fields, const BatchTransform* transform,
             Slot& slot);

}  // namespace loaderd
