#pragma once

// Marks arithmetic that the CPU path and the CUDA kernels share, so that they cannot drift apart.
#ifdef __CUDACC__
#define LOADERD_HOST_DEVICE __host__ __device__
#else
#define LOADERD_HOST_DEVICE
#endif
