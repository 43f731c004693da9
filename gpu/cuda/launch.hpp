#pragma once

#include "gpu/kernels/entropy.hpp"
#include "gpu/kernels/pixels.hpp"

// The kernels' entry points, for module.cu alone.
namespace loaderd::gpu {

constexpr int kBlockThreads = 256;
constexpr int kImageBlocks = kImageThreads / kBlockThreads;

struct BlockTeam {
  template <class Step>
  __device__ void each(const Step& step) {
    step(threadIdx.x);
    __syncthreads();
  }
  template <class Step>
  __device__ bool any(const Step& step) {
    return __syncthreads_or(step(threadIdx.x)) != 0;
  }
};

__global__ void __launch_bounds__(kTeamThreads, 2) entropy_kernel(const Launch launch) {
  __shared__ TeamMemory memory;
  BlockTeam team;
  decode_entropy(team, memory, launch, blockIdx.x);
}

template <Kernel kKernel>
__global__ void __launch_bounds__(kBlockThreads) pixel_kernel(const Launch launch) {
  run_thread(kKernel, launch, blockIdx.x / kImageBlocks,
             blockIdx.x % kImageBlocks * kBlockThreads + threadIdx.x);
}

inline cudaError_t launch_kernel(Kernel kernel, Launch launch, cudaStream_t stream) {
  constexpr void (*kFunctions[])(Launch) = {entropy_kernel,
                                            pixel_kernel<Kernel::transform>,
                                            pixel_kernel<Kernel::color>,
                                            pixel_kernel<Kernel::resize_first>,
                                            pixel_kernel<Kernel::resize_second>,
                                            pixel_kernel<Kernel::encode>};
  const bool is_team = kernel == Kernel::entropy;
  void* arguments[] = {&launch};
  return cudaLaunchKernel(kFunctions[static_cast<int>(kernel)],
                          launch.image_count * (is_team ? 1 : kImageBlocks),
                          is_team ? kTeamThreads : kBlockThreads, arguments, 0, stream);
}

}  // namespace loaderd::gpu
