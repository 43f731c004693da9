#include "gpu/output.hpp"

#include <algorithm>

#include "loader/base/error.hpp"

namespace loaderd::gpu {

Output::Output(Context context, const Allocator& allocator, size_t bytes, Stream home,
               std::weak_ptr<Returns> returns)
    : context_(std::move(context)),
      free_(allocator.free),
      bytes_(bytes),
      home_(home),
      returns_(std::move(returns)) {
  // An empty tensor gets an address too, so that null always means failure.
  const size_t size = std::max<size_t>(bytes, 1);
  data_ = static_cast<uint8_t*>(allocator.allocate ? allocator.allocate(size, context_->id(), home)
                                                   : context_->allocate(size, home));
  if (data_ == nullptr) fail(ErrorKind::device, "the allocator has no {} bytes for a batch", size);
}

Output::~Output() {
  context_.clean_up([&] {
    if (!is_shared_) return free_ ? free_(data_) : context_->free(data_, home_);
    if (free_) {
      context_.order_after_all(home_);
      return free_(data_);
    }
    const std::shared_ptr<Returns> returns = returns_.lock();
    returns ? returns->add(data_) : Returns(context_).add(data_);
  });
}

void Output::use_on(Stream stream) {
  context_.check_owner();
  context_.order(home_, stream);
  share();
}

void Output::finish_on(Stream stream) const noexcept {
  context_.clean_up([&] { context_.order(stream, home_); });
}

void Output::read(void* host) const {
  context_.check_owner();
  const auto copied = context_.make_event();
  context_->copy(host, data_, bytes_, home_);
  context_->record(copied.get(), home_);
  context_->synchronize(copied.get());
}

std::shared_ptr<Output> Output::copy() const {
  context_.check_owner();
  auto twin = std::make_shared<Output>(context_, Allocator{}, bytes_, home_, returns_);
  context_->copy(twin->data(), data_, bytes_, home_);
  return twin;
}

}  // namespace loaderd::gpu
