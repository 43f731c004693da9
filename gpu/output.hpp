#pragma once

#include <atomic>
#include <functional>

#include "gpu/returns.hpp"

namespace loaderd::gpu {

// A framework's device memory. Empty functions stand for the device's own pool.
struct Allocator {
  std::function<void*(size_t bytes, int device_id, Stream stream)> allocate;
  std::function<void(void* data)> free;
};

// The device memory of one delivered tensor. It is allocated, written and freed in the order of its
// home stream, so a consumer that keeps to that stream needs no event.
class Output {
 public:
  Output(Context context, const Allocator& allocator, size_t bytes, Stream home,
         std::weak_ptr<Returns> returns);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  uint8_t* data() const { return data_; }
  // Makes the memory's reuse wait for every stream. A framework may compute on another stream than
  // the one that it names, or destroy that one first.
  void share() { is_shared_ = true; }
  // Shares it, and makes `stream` wait for the contents.
  void use_on(Stream stream);
  // Makes the memory's reuse wait for what `stream` has now.
  void finish_on(Stream stream) const noexcept;
  // Waits for the home stream.
  void read(void* host) const;
  // In the device's own pool, and with the same home.
  std::shared_ptr<Output> copy() const;

 private:
  Context context_;
  std::function<void(void*)> free_;
  size_t bytes_;
  Stream home_;
  std::weak_ptr<Returns> returns_;
  uint8_t* data_ = nullptr;
  std::atomic<bool> is_shared_ = false;
};

}  // namespace loaderd::gpu
