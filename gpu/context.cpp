#include "gpu/context.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "loader/base/error.hpp"
#include "loader/base/log.hpp"
#include "loader/base/version.hpp"

namespace loaderd::gpu {
namespace {

template <class Function>
Function find_function(void* module, const std::string& path, const char* name) {
  void* function = dlsym(module, name);
  if (function == nullptr) fail(ErrorKind::device, "{} is not loaderd's CUDA module", path);
  return reinterpret_cast<Function>(function);
}

Device* open_device(const std::string& path, int id) {
  if (access(path.c_str(), F_OK) != 0) {
    fail(ErrorKind::device,
         "loaderd's CUDA module is missing: there is no {}; install loaderd again with nvcc 12 or "
         "later on the PATH",
         path);
  }
  // Never closed, since the CUDA runtime cannot be unloaded.
  void* module = dlopen(path.c_str(), RTLD_NOW);
  if (module == nullptr) fail(ErrorKind::device, "the CUDA module does not load: {}", dlerror());
  const std::string_view version =
      find_function<decltype(&loaderd_module_version)>(module, path, "loaderd_module_version")();
  if (version != kRelease) {
    fail(ErrorKind::device, "{} is version {}, but loaderd is {}", path, version, kRelease);
  }
  return find_function<decltype(&loaderd_module_open)>(module, path, "loaderd_module_open")(
      id, [](const std::string& message) { throw Error(ErrorKind::device, message); });
}

}  // namespace

Context::Context(const std::string& path, int id)
    : device_(open_device(path, id), [owner = owner_](const Device* closed) {
        if (getpid() == owner) delete closed;
      }) {}

std::shared_ptr<StreamTag> Context::make_stream() const {
  return {device_->create_stream(),
          [*this](Stream stream) { clean_up([&] { device_->destroy(stream); }); }};
}

std::shared_ptr<EventTag> Context::make_event() const {
  return {device_->create_event(),
          [*this](Event event) { clean_up([&] { device_->destroy(event); }); }};
}

std::shared_ptr<void> Context::pin(const std::shared_ptr<shm::Mapping>& mapping) const {
  if (const char* refusal = device_->pin(mapping->data(), mapping->size())) {
    static std::atomic_flag has_warned;
    if (!has_warned.test_and_set()) {
      log::warning("CUDA could not page-lock a batch ({}), so uploads will be slower", refusal);
    }
    return nullptr;
  }
  return {mapping->data(),
          [*this, mapping](void* host) { clean_up([&] { device_->unpin(host); }); }};
}

void Context::order(Stream earlier, Stream later) const {
  if (earlier == later) return;
  const auto event = make_event();
  device_->record(event.get(), earlier);
  device_->wait(later, event.get());
}

void Context::order_after_all(Stream later) const {
  const auto event = make_event();
  device_->record_all_streams(event.get());
  device_->wait(later, event.get());
}

void Context::check_owner() const {
  if (getpid() == owner_) return;
  fail(ErrorKind::device, "this batch is on a GPU of process {}; a forked child cannot use it",
       owner_);
}

void Buffer::reserve(size_t bytes, size_t limit) {
  if (bytes <= size_) return;
  release();
  const size_t size = std::clamp(limit, bytes, bytes + bytes / 4);
  data_ = static_cast<uint8_t*>(context_->allocate(size, stream_.get()));
  size_ = size;
}

void Buffer::release() {
  size_ = 0;
  if (data_ != nullptr) context_->free(std::exchange(data_, nullptr), stream_.get());
}

}  // namespace loaderd::gpu
