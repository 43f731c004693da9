#pragma once

#include "loader/image/batch_transform.hpp"
#include "workers/protocol/slot.hpp"

namespace loaderd {

// Points the image and the label among `tensors` at mixed ones in new space, and adds what was
// drawn as "mix_weight" and "mix_box".
void mix_batch(const BatchTransform& transform, std::vector<TensorRecord>& tensors, Slot& slot);

}  // namespace loaderd
