#pragma once

#include <deque>
#include <functional>
#include <set>

#include "workers/processes/pool.hpp"
#include "workers/protocol/slot_store.hpp"
#include "workers/trainer/batch.hpp"

namespace loaderd {

struct PrefetcherOptions {
  uint32_t depth = 1;  // jobs open at once
  std::vector<Field> fields;
  std::function<std::unique_ptr<Pool>(std::span<Slot>)> make_pool;
  bool restarts_coordinator = false;
};

// Turns a queue of requests into batches, in order, whatever dies on the way.
class Prefetcher {
 public:
  explicit Prefetcher(PrefetcherOptions options) : options_(std::move(options)) {}

  size_t size() const { return queue_.size(); }
  void push(Request request) { queue_.push_back({std::move(request)}); }
  // Starts the pool if need be, and as many jobs as there is room for.
  void submit();
  // Whether the oldest request is complete. A negative `timeout_ms` waits until it is.
  bool wait(int timeout_ms);

  // Of the oldest request, once it is complete.
  const Request& request() const { return queue_.front().request; }
  const Completion& completion() const { return *queue_.front().completion; }
  Slot& slot() { return store_->slots()[completion().slot]; }
  Batch take();
  // Runs the job again, for the samples that have been set back to pending.
  void redo();

  // The slot of the request that has `place` before it, if all its tasks have run. Otherwise null.
  Slot* finished_slot(size_t place);

  // Forgets the oldest request, complete or not.
  void drop();
  // Ends the processes and frees the slots. Queued requests are submitted again when needed.
  void stop();

  uint64_t worker_deaths() const {
    return earlier_worker_deaths_ + (pool_ ? pool_->worker_deaths() : 0);
  }
  // Each one ends the life of the slots.
  uint64_t stops() const { return stops_; }
  uint64_t coordinator_restarts() const { return coordinator_restarts_; }
  std::vector<pid_t> processes() const { return pool_ ? pool_->processes() : std::vector<pid_t>{}; }

 private:
  struct Entry {
    Request request;
    std::optional<Completion> completion;
  };

  bool collect();
  void replace_coordinator();

  PrefetcherOptions options_;
  std::optional<SlotStore> store_;
  std::unique_ptr<Pool> pool_;
  std::deque<Entry> queue_;
  size_t submitted_ = 0;          // the first so many of the queue
  std::set<uint32_t> cancelled_;  // slots of dropped jobs that a worker may still be writing
  uint64_t earlier_worker_deaths_ = 0;
  uint64_t stops_ = 0;
  uint64_t coordinator_restarts_ = 0;
  int fruitless_restarts_ = 0;
};

}  // namespace loaderd
