#pragma once

#include <functional>
#include <string>

#include "workers/protocol/slot.hpp"

namespace loaderd {

// Joins the samples' `field`th tensors, whose lengths differ, in any way but Join::stack.
TensorRecord join_ragged(size_t field, Join how, Slot& slot,
                         const std::function<std::string(const SampleRecord&)>& name_of);

}  // namespace loaderd
