#pragma once

#include "gpu/context.hpp"

namespace loaderd::gpu {

// Decodes a few small JPEGs of every kind on the device, and throws a device Error unless it takes
// them all and gives the CPU's bytes.
void check_device_decode(const Context& context);

}  // namespace loaderd::gpu
