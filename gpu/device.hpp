#pragma once

#include <cstddef>
#include <string>

#include "gpu/kernels/staged_image.hpp"

namespace loaderd::gpu {

// A cudaStream_t and a cudaEvent_t.
using Stream = struct StreamTag*;
using Event = struct EventTag*;

// All that loaderd asks of a GPU, with the meanings of the CUDA runtime's calls. Any thread may
// call, and is left with the current device that it had. A failure is a device Error.
class Device {
 public:
  virtual ~Device() = default;
  virtual int id() const = 0;
  virtual std::string name() const = 0;

  // It does not wait for the default stream.
  virtual Stream create_stream() = 0;
  virtual Event create_event() = 0;
  // What is pending still happens.
  virtual void destroy(Stream stream) = 0;
  virtual void destroy(Event event) = 0;

  // The others refer to the last record, and an event with none is done.
  virtual void record(Event event, Stream stream) = 0;
  virtual void record_all_streams(Event event) = 0;
  virtual void wait(Stream stream, Event event) = 0;
  virtual bool is_done(Event event) = 0;
  virtual void synchronize(Event event) = 0;

  // Both take effect in the stream's order.
  virtual void* allocate(size_t bytes, Stream stream) = 0;
  virtual void free(void* data, Stream stream) = 0;
  // Returns why it was refused, as some virtual GPUs do, or null. Copies still work then, but hold
  // up the caller.
  virtual const char* pin(void* host, size_t bytes) = 0;
  virtual void unpin(void* host) = 0;

  // Between host and device, or within the device.
  virtual void copy(void* to, const void* from, size_t bytes, Stream stream) = 0;
  virtual void launch(Kernel kernel, const Launch& launch, Stream stream) = 0;
};

// Throws the library's device Error, so that a module needs none of the library's dependencies.
using Raise = void (*)(const std::string& message);

// For the device that is current on the calling thread.
inline constexpr int kCurrentDevice = -1;

}  // namespace loaderd::gpu

// What a module exports. The caller deletes the device.
extern "C" {
[[gnu::visibility("default")]] const char* loaderd_module_version();
[[gnu::visibility("default")]] loaderd::gpu::Device* loaderd_module_open(int id,
                                                                         loaderd::gpu::Raise raise);
}
