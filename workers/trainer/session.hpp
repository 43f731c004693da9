#pragma once

#include <deque>

#include "loader/plan/state.hpp"
#include "loader/plan/visits.hpp"
#include "workers/trainer/backend.hpp"
#include "workers/trainer/device_delivery.hpp"
#include "workers/trainer/digest_log.hpp"
#include "workers/trainer/statistics.hpp"

namespace loaderd {

// Where a loader stands, as its user counts.
struct Progress {
  uint64_t seed;
  Place place;
  uint64_t step;   // batches of this epoch that lie behind
  uint64_t steps;  // of this rank in a whole epoch
  uint64_t digest;
};

// One loader: decides which batches to ask the workers for, and keeps track of those delivered.
// The methods are those of the C interface.
class Session {
 public:
  Session(SharedDataset dataset, Options options, Backend backend,
          const MakeDelivery& make_delivery);

  void begin_epoch();
  void prefetch();
  bool wait(int timeout_ms);
  // Nothing at the end of the pass.
  std::optional<Batch> next(void* stream);
  void pause();
  void set_epoch(uint64_t epoch) { cursor_.set_epoch(epoch); }
  Progress progress() const;
  const Cursor& cursor() const { return cursor_; }
  // This rank's, from the cursor's place on, in the loader's own order.
  uint64_t steps_left() const;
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
  uint64_t from_start(uint64_t index) const;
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
  Backend backend_;
  std::unique_ptr<Plan> plan_;
  Sharding sharding_;
  bool adds_sources_;  // a native mixture writes that field itself
  Cursor cursor_;
  Statistics statistics_;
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
