#include <cuda.h>
#include <dlfcn.h>

#include <atomic>
#include <cstdint>

#include "gpu/cuda/launch.hpp"
#include "gpu/device.hpp"
#include "gpu/version.hpp"

namespace loaderd::gpu {
namespace {

constexpr int kMinCapability = 75;

std::atomic<Raise> raise_error;

void refuse(const std::string& message) { raise_error.load()(message); }

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  refuse(std::string("CUDA could not ") + action + ": " + cudaGetErrorString(status));
}

// The runtime cannot give a thread its old device back without making a context there.
struct Driver {
  decltype(&cuCtxGetCurrent) get_context;
  decltype(&cuCtxSetCurrent) set_context;
  decltype(&cuCtxGetDevice) get_device;

  static Driver load() {
    void* library = dlopen("libcuda.so.1", RTLD_NOW);
    if (library == nullptr) refuse(std::string("the NVIDIA driver is missing: ") + dlerror());
    return {reinterpret_cast<decltype(get_context)>(dlsym(library, "cuCtxGetCurrent")),
            reinterpret_cast<decltype(set_context)>(dlsym(library, "cuCtxSetCurrent")),
            reinterpret_cast<decltype(get_device)>(dlsym(library, "cuCtxGetDevice"))};
  }
};

int choose_device(const Driver& driver, int id) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    refuse("the NVIDIA driver is too old for CUDA " + std::to_string(CUDART_VERSION / 1000) +
           ", which loaderd was built with");
  }
  check(status, "find a GPU");
  if (id == kCurrentDevice && driver.get_device(&id) != CUDA_SUCCESS) id = 0;
  if (id >= count) {
    refuse("there is no cuda:" + std::to_string(id) +
           "; the last visible GPU is cuda:" + std::to_string(count - 1));
  }
  return id;
}

cudaStream_t native(Stream stream) { return reinterpret_cast<cudaStream_t>(stream); }
cudaEvent_t native(Event event) { return reinterpret_cast<cudaEvent_t>(event); }

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int id) : driver_(Driver::load()), id_(choose_device(driver_, id)) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, id_), "describe the GPU");
    name_ = properties.name;
    if (properties.major * 10 + properties.minor < kMinCapability) {
      refuse(name_ + " is older than compute capability 7.5, the first that loaderd supports");
    }
    if (properties.memoryPoolsSupported == 0 || properties.hostRegisterSupported == 0) {
      refuse(name_ + " lacks memory pools or cudaHostRegister, and loaderd needs both");
    }
  }
  // CUDA puts this off until the frees that are still queued have happened.
  ~CudaDevice() override {
    if (pool_ != nullptr) call(cudaMemPoolDestroy, pool_);
  }

  int id() const override { return id_; }
  std::string name() const override { return name_; }

  Stream create_stream() override {
    cudaStream_t stream = nullptr;
    check(call(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking), "create a stream");
    return reinterpret_cast<Stream>(stream);
  }
  Event create_event() override {
    cudaEvent_t event = nullptr;
    constexpr unsigned kFlags = cudaEventDisableTiming | cudaEventBlockingSync;
    check(call(cudaEventCreateWithFlags, &event, kFlags), "create an event");
    return reinterpret_cast<Event>(event);
  }
  void destroy(Stream stream) override {
    check(call(cudaStreamDestroy, native(stream)), "destroy a stream");
  }
  void destroy(Event event) override {
    check(call(cudaEventDestroy, native(event)), "destroy an event");
  }

  void record(Event event, Stream stream) override {
    check(call(cudaEventRecord, native(event), native(stream)), "record an event");
  }
  void wait(Stream stream, Event event) override {
    check(call(cudaStreamWaitEvent, native(stream), native(event), cudaEventWaitDefault),
          "make a stream wait");
  }
  bool is_done(Event event) override {
    const cudaError_t status = call(cudaEventQuery, native(event));
    if (status != cudaErrorNotReady) check(status, "finish a batch");
    return status == cudaSuccess;
  }
  void synchronize(Event event) override {
    check(call(cudaEventSynchronize, native(event)), "finish a batch");
  }

  void* allocate(size_t bytes, Stream stream) override {
    if (pool_ == nullptr) create_pool();
    void* data = nullptr;
    check(call([&] { return cudaMallocFromPoolAsync(&data, bytes, pool_, native(stream)); }),
          ("allocate " + std::to_string(bytes) + " bytes").c_str());
    return data;
  }
  void free(void* data, Stream stream) override {
    check(call(cudaFreeAsync, data, native(stream)), "free memory");
  }
  void pin(void* host, size_t bytes) override {
    check(call(cudaHostRegister, host, bytes, cudaHostRegisterDefault), "page-lock a batch");
  }
  void unpin(void* host) override { check(call(cudaHostUnregister, host), "unlock a batch"); }

  void copy(void* to, const void* from, size_t bytes, Stream stream) override {
    check(call(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, native(stream)),
          "copy a batch");
  }
  void launch(Kernel kernel, const Launch& launch, Stream stream) override {
    check(call(launch_kernel, kernel, launch, native(stream)), "launch a kernel");
  }

 private:
  void create_pool() {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = id_;
    check(call(cudaMemPoolCreate, &pool_, &properties), "create a memory pool");
    // Otherwise the pool gives its memory back at every synchronisation.
    uint64_t keep_all = UINT64_MAX;
    check(call(cudaMemPoolSetAttribute, pool_, cudaMemPoolAttrReleaseThreshold, &keep_all),
          "set up a memory pool");
  }

  template <class Function, class... Arguments>
  cudaError_t call(Function function, Arguments... arguments) const {
    CUcontext before = nullptr;
    driver_.get_context(&before);
    cudaError_t status = cudaSetDevice(id_);
    if (status == cudaSuccess) status = function(arguments...);
    driver_.set_context(before);
    return status;
  }

  Driver driver_;
  int id_;
  std::string name_;
  cudaMemPool_t pool_ = nullptr;
};

}  // namespace
}  // namespace loaderd::gpu

const char* loaderd_module_version() { return loaderd::gpu::kVersion; }
loaderd::gpu::Device* loaderd_module_open(int id, loaderd::gpu::Raise raise) {
  loaderd::gpu::raise_error = raise;
  return new loaderd::gpu::CudaDevice(id);
}
