#include "workers/trainer/prefetcher.hpp"

#include <algorithm>
#include <chrono>

#include "loader/base/log.hpp"

namespace loaderd {
namespace {

constexpr int kMaxFruitlessRestarts = 20;

}  // namespace

void Prefetcher::submit() {
  if (queue_.empty()) return;
  if (!pool_) {
    store_.emplace(options_.depth);
    pool_ = options_.make_pool(store_->slots());
  }
  while (submitted_ < queue_.size() && submitted_ + cancelled_.size() < options_.depth) {
    Request& request = queue_[submitted_].request;
    request.job.slot = store_->acquire();
    try {
      store_->slots()[request.job.slot].fill(request, options_.fields);
    } catch (...) {
      store_->release(request.job.slot);
      throw;
    }
    pool_->submit(request.job);
    ++submitted_;
  }
}

bool Prefetcher::collect() {
  while (const auto completion = pool_->take_completion()) {
    fruitless_restarts_ = 0;
    if (cancelled_.erase(completion->slot) > 0) {
      store_->release(completion->slot);
      continue;
    }
    const auto unsubmitted = queue_.begin() + submitted_;
    const auto entry = std::find_if(queue_.begin(), unsubmitted, [&](const Entry& each) {
      return each.request.job.slot == completion->slot;
    });
    if (entry == unsubmitted) fail(ErrorKind::internal, "a job that is not open was completed");
    entry->completion = completion;
  }
  return queue_.front().completion.has_value();
}

bool Prefetcher::wait(int timeout_ms) {
  using std::chrono::steady_clock;
  const auto deadline = steady_clock::now() + std::chrono::milliseconds(timeout_ms);
  for (bool first = true;; first = false) {
    const bool complete = pool_ && collect();
    submit();
    if (complete) return true;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now());
    if (timeout_ms >= 0 && left.count() <= 0 && !first) return false;
    if (!pool_->wait(timeout_ms < 0 ? -1 : std::max(0, static_cast<int>(left.count())))) {
      replace_coordinator();
    }
  }
}

// The old workers may not have exited yet, so the new ones get new segments.
void Prefetcher::replace_coordinator() {
  const std::string failure = pool_->failure();
  stop();
  if (!failure.empty()) fail(ErrorKind::resource, "the coordinator failed: {}", failure);
  if (!options_.restarts_coordinator) {
    fail(
        ErrorKind::worker,
        "the coordinator process died, and it held the only clean copy of the dataset; resume from "
        "the loader's state");
  }
  if (++fruitless_restarts_ > kMaxFruitlessRestarts) {
    fruitless_restarts_ = 0;
    fail(ErrorKind::worker, "the coordinator process died {} times in a row",
         kMaxFruitlessRestarts);
  }
  ++coordinator_restarts_;
  log::warning("the coordinator process died; starting another");
}

Batch Prefetcher::take() {
  Batch batch = unpack(*store_, completion().slot, request().padding);
  queue_.pop_front();
  --submitted_;
  return batch;
}

void Prefetcher::redo() {
  slot().header().outcome.status = Outcome::Status::pending;
  queue_.front().completion.reset();
  pool_->submit(request().job);
}

Slot* Prefetcher::finished_slot(size_t place) {
  if (place >= submitted_) return nullptr;
  const std::optional<Completion>& completion = queue_[place].completion;
  return completion && !completion->given_up ? &store_->slots()[completion->slot] : nullptr;
}

void Prefetcher::drop() {
  if (submitted_ > 0) {
    const uint32_t slot = request().job.slot;
    if (queue_.front().completion) {
      store_->release(slot);
    } else {
      store_->slots()[slot].header().cancelled = true;
      cancelled_.insert(slot);
    }
    --submitted_;
  }
  queue_.pop_front();
}

void Prefetcher::stop() {
  earlier_worker_deaths_ = worker_deaths();
  ++stops_;
  pool_.reset();
  store_.reset();
  cancelled_.clear();
  submitted_ = 0;
  for (Entry& entry : queue_) entry.completion.reset();
}

}  // namespace loaderd
