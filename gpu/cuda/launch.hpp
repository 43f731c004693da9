#pragma once

#include <cuda_runtime_api.h>

#include "gpu/kernels/staged_image.hpp"

namespace loaderd::gpu {

cudaError_t launch_kernel(Kernel kernel, Launch launch, cudaStream_t stream);

}  // namespace loaderd::gpu
