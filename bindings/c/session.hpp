#pragma once

#include <deque>

#include "bindings/c/device_delivery.hpp"
#include "bindings/c/digest_log.hpp"
#include "bindings/c/runner.hpp"
#include "bindings/c/tally.hpp"
#include "loader/plan/state.hpp"
#include "loader/plan/visits.hpp"

namespace loaderd {

// One loader: decides which batches to ask the workers for, and keeps track of those delivered.
// The methods are those of the C interface.
class Session {
 public:
  Session(SharedDataset dataset, Options options, Runner runner,
          const loaderd_allocator* allocator);

  void begin_epoch();
  void prefetch();
  bool wait(int timeout_ms);
  // Nothing at the end of the pass.
  std::optional<Batch> next(void* stream);
  void pause();
  void set_epoch(uint64_t epoch) { cursor_.set_epoch(epoch); }
  loaderd_progress progress() const;
  loaderd_places places() const;
  void seek(Place place);
  void reseed(uint64_t seed, uint64_t first_epoch);
  std::string save_state(std::optional<Place> place = std::nullopt) const;
  void load_state(std::string_view json, bool strict);
  Report stats() const;

  // With a sampler.
  void skip(std::span<const uint64_t> indices);
  size_t room() const;
  void push(std::span<const uint64_t> indices, std::string payload, int32_t worker);
  void push_end();

 private:
  // Where a queued request lies.
  struct Step {
    Place start;
    uint64_t first = 0;  // the position of this rank's first sample
    uint64_t end = 0;
  };
  // What a sampler has sent in this pass.
  struct Feed {
    Visits visits;
    uint64_t steps_behind = 0;
    bool ended = false;
  };

  const Dataset& dataset() const { return *shared_.dataset; }
  const Identity& identity() const;
  Feed& feed();
  bool has_own_step(uint64_t position) const;
  // Whether the queue begins with the pass's next batch.
  bool has_next() const { return !steps_.empty() && steps_.front().start == cursor_.place(); }
  void follow_cursor();
  void plan_ahead();
  void enqueue(const Step& step, uint64_t number, Request request);
  void log_digests(const Step& step);
  void drop_step();
  void drop_all_steps();

  SharedDataset shared_;
  Options options_;
  Runner runner_;
  std::unique_ptr<Plan> plan_;
  Sharding sharding_;
  bool adds_sources_;  // a native mixture writes that field itself
  Cursor cursor_;
  Tally tally_;
  uint64_t first_epoch_ = 0;  // keys count their epochs from here
  bool in_pass_ = false;
  Place ahead_;             // where the next request begins
  std::deque<Step> steps_;  // one for each request in the prefetcher
  Feed feed_;
  mutable std::optional<Identity> identity_;  // a fingerprint reads the whole index
  std::optional<DigestLog> digest_log_;
  Prefetcher prefetcher_;
  std::unique_ptr<DeviceDelivery> delivery_;  // null on the CPU
};

}  // namespace loaderd
