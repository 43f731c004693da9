#pragma once

#include <unistd.h>

#include <memory>

#include "gpu/device.hpp"
#include "shm/segment.hpp"

namespace loaderd::gpu {

// An open device, and owners for what it hands out. Each owner keeps the device open.
class Context {
 public:
  // Loads the module at `path`. CUDA is not started until the device is first used.
  Context(const std::string& path, int id);

  Device* operator->() const { return device_.get(); }

  std::shared_ptr<StreamTag> make_stream() const;
  std::shared_ptr<EventTag> make_event() const;
  // Keeps the mapping, page-locked. Null if the device refuses.
  std::shared_ptr<void> pin(const std::shared_ptr<shm::Mapping>& mapping) const;

  // What is queued on `later` from now on waits for what `earlier` has now.
  void order(Stream earlier, Stream later) const;
  void order_after_all(Stream later) const;

  // Throws in a forked child, where CUDA cannot be used.
  void check_owner() const;

  // For destructors. A forked child must not call CUDA, and a failed device has nothing to free.
  template <class Body>
  void clean_up(const Body& body) const noexcept {
    try {
      if (getpid() == owner_) body();
    } catch (...) {
      return;
    }
  }

 private:
  pid_t owner_ = getpid();
  std::shared_ptr<Device> device_;
};

// Device memory that only grows, and is freed in the order of one stream.
class Buffer {
 public:
  Buffer(Context context, std::shared_ptr<StreamTag> stream)
      : context_(std::move(context)), stream_(std::move(stream)) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    context_.clean_up([&] { release(); });
  }

  // Growing discards the contents, and leaves room to spare up to `limit`.
  void reserve(size_t bytes, size_t limit = SIZE_MAX);
  uint8_t* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  void release();

  Context context_;
  std::shared_ptr<StreamTag> stream_;
  uint8_t* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace loaderd::gpu
