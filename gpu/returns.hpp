#pragma once

#include <mutex>
#include <vector>

#include "gpu/context.hpp"

namespace loaderd::gpu {

// Pool memory that frameworks have let go of, and that any of their streams may still be reading.
//
// Waiting for all streams would ruin a graph capture that is under way, and a framework lets go at
// any time. So the wait is put off until the loader is called, and is on a stream that holds up no
// one.
class Returns {
 public:
  explicit Returns(Context context) : context_(std::move(context)) {}
  Returns(const Returns&) = delete;
  Returns& operator=(const Returns&) = delete;
  ~Returns() { free_all(); }

  void add(void* data);
  // What cannot be freed safely now stays for the next call.
  void free_all() noexcept;

 private:
  Context context_;
  std::mutex mutex_;
  std::shared_ptr<StreamTag> stream_;
  std::vector<void*> blocks_;
};

}  // namespace loaderd::gpu
