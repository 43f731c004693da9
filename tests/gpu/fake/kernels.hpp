#pragma once

#include <cstdint>

#include "gpu/kernels/staged_image.hpp"

namespace loaderd::testing {

// Runs every thread of a kernel on this one, in an order that `seed` chooses.
void run_kernel(gpu::Kernel kernel, const gpu::Launch& launch, uint32_t seed);

}  // namespace loaderd::testing
