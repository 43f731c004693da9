#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <atomic>
#include <string>

#include "gpu/device.hpp"

// The driver and its errors, for module.cu alone.
namespace loaderd::gpu {

inline std::atomic<Raise> raise_error;

inline void refuse(const std::string& message) { raise_error.load()(message); }

inline void check(cudaError_t status, const std::string& action) {
  if (status != cudaSuccess) refuse("CUDA could not " + action + ": " + cudaGetErrorString(status));
}

// What the runtime lacks. It cannot, for one, give a thread its old device back without making a
// context there.
struct Driver {
  CUresult (*get_context)(CUcontext*);
  CUresult (*set_context)(CUcontext);
  CUresult (*get_device)(CUdevice*);
  CUresult (*record_context)(CUcontext, CUevent);  // null before CUDA 12.5

  static Driver load() {
    void* library = dlopen("libcuda.so.1", RTLD_NOW);
    if (library == nullptr) refuse(std::string("the NVIDIA driver is missing: ") + dlerror());
    Driver driver{};
    const auto find = [&]<class Function>(Function& function, const char* name) {
      function = reinterpret_cast<Function>(dlsym(library, name));
    };
    find(driver.get_context, "cuCtxGetCurrent");
    find(driver.set_context, "cuCtxSetCurrent");
    find(driver.get_device, "cuCtxGetDevice");
    find(driver.record_context, "cuCtxRecordEvent");
    return driver;
  }

  bool has_started() const {
    CUcontext context = nullptr;
    return get_context(&context) != CUDA_ERROR_NOT_INITIALIZED;
  }
  CUcontext current_context() const {
    CUcontext context = nullptr;
    get_context(&context);
    return context;
  }
  int current_device() const {
    int id = 0;
    if (current_context() != nullptr) get_device(&id);
    return id;
  }
};

}  // namespace loaderd::gpu
