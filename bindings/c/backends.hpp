#pragma once

#include "loaderd_tasks.h"
#include "workers/trainer/device_delivery.hpp"

// What a session is given that only the C interface can supply.
namespace loaderd {

// Workers that call an interpreter.
Backend hook_backend(const loaderd_hooks& hooks, const Options& options);

// `allocator` may be null.
MakeDelivery cuda_delivery(const loaderd_allocator* allocator);

}  // namespace loaderd
