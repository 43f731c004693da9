#include <cstdint>
#include <mutex>

#include "gpu/cuda/launch.hpp"
#include "gpu/cuda/probe.hpp"
#include "loader/base/version.hpp"

namespace loaderd::gpu {
namespace {

cudaStream_t native(Stream stream) { return reinterpret_cast<cudaStream_t>(stream); }
cudaEvent_t native(Event event) { return reinterpret_cast<cudaEvent_t>(event); }

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int id)
      : id_(id == kCurrentDevice ? driver_.current_device() : id), name_(probe(driver_, id_)) {}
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
  void record_all_streams(Event event) override {
    const auto record = [&] {
      if (driver_.record_context == nullptr) return cudaDeviceSynchronize();
      // The runtime's codes have the driver's numbers.
      return static_cast<cudaError_t>(
          driver_.record_context(driver_.current_context(), native(event)));
    };
    check(call(record), "record an event");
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
    std::call_once(has_pool_, [&] { create_pool(); });
    void* data = nullptr;
    const auto take = [&] { return cudaMallocFromPoolAsync(&data, bytes, pool_, native(stream)); };
    cudaError_t status = call(take);
    if (status == cudaErrorMemoryAllocation) {
      // Queued frees count as in use until they have been waited for.
      check(call(cudaDeviceSynchronize), "finish a batch");
      check(call(cudaMemPoolTrimTo, pool_, 0), "free memory");
      status = call(take);
    }
    check(status, "allocate " + std::to_string(bytes) + " bytes");
    return data;
  }
  void free(void* data, Stream stream) override {
    check(call(cudaFreeAsync, data, native(stream)), "free memory");
  }
  const char* pin(void* host, size_t bytes) override {
    const cudaError_t status = call(cudaHostRegister, host, bytes, cudaHostRegisterDefault);
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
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
    const CUcontext before = driver_.current_context();
    cudaError_t status = cudaSetDevice(id_);
    if (status == cudaSuccess) status = function(arguments...);
    driver_.set_context(before);
    return status;
  }

  Driver driver_ = Driver::load();
  int id_;
  std::string name_;
  std::once_flag has_pool_;
  cudaMemPool_t pool_ = nullptr;
};

}  // namespace
}  // namespace loaderd::gpu

const char* loaderd_module_version() { return loaderd::kRelease; }
loaderd::gpu::Device* loaderd_module_open(int id, loaderd::gpu::Raise raise) {
  loaderd::gpu::raise_error = raise;
  return new loaderd::gpu::CudaDevice(id);
}
