#include "gpu/returns.hpp"

namespace loaderd::gpu {

void Returns::add(void* data) {
  const std::lock_guard lock(mutex_);
  blocks_.push_back(data);
}

void Returns::free_all() noexcept {
  context_.clean_up([&] {
    const std::lock_guard lock(mutex_);
    if (blocks_.empty()) return;
    if (!stream_) stream_ = context_.make_stream();
    context_.order_after_all(stream_.get());
    for (; !blocks_.empty(); blocks_.pop_back()) context_->free(blocks_.back(), stream_.get());
  });
}

}  // namespace loaderd::gpu
