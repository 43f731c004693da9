#include "workers/trainer/session.hpp"

#include <algorithm>

#include "loader/base/hash.hpp"
#include "loader/base/log.hpp"
#include "loader/image/pixels/simd.hpp"
#include "workers/trainer/failure.hpp"

namespace loaderd {
namespace {

Sharding complete_sharding(const Options& options, const Plan& plan) {
  Sharding sharding = options.sharding;
  sharding.length = plan.length();
  sharding.pad = options.pad.value_or(plan.shuffled() ? Pad::starved_ranks : Pad::never);
  sharding.groups = plan.groups();
  if (sharding.groups.size == 0) return sharding;
  // A rank cannot sit out a step in the middle of an epoch.
  if (sharding.pad == Pad::never) sharding.pad = Pad::starved_ranks;
  if (const uint64_t step = sharding.batch_size * sharding.world_size;
      sharding.groups.size % step != 0) {
    log::warning(
        "the buckets' group_size of {} is no multiple of batch_size times world_size, which is {}, "
        "so each group ends in a short step",
        sharding.groups.size, step);
  }
  return sharding;
}

void check_batch_fits(std::span<const Field> fields, uint64_t batch_size) {
  for (const Field& field : fields) {
    if (field.shape) field.shape->stacked(static_cast<int64_t>(batch_size)).bytes(field.dtype);
  }
}

Tensor sources_of(const Request& request) {
  Tensor sources = Tensor::allocate(kSourceField, Shape{std::ssize(request.keys)});
  std::ranges::transform(request.keys, static_cast<int64_t*>(sources.data), &Key::source);
  return sources;
}

}  // namespace

Session::Session(SharedDataset dataset, Options options, Backend backend,
                 const MakeDelivery& make_delivery)
    : shared_(std::move(dataset)),
      options_(std::move(options)),
      backend_(std::move(backend)),
      plan_(shared_.dataset->plan(options_.shuffle)),
      sharding_(complete_sharding(options_, *plan_)),
      adds_sources_(
          !backend_.is_native &&
          std::ranges::contains(shared_.dataset->fields(), FieldKind::bookkeeping, &Field::kind)),
      cursor_(/*in_step=*/plan_->shuffled() && sharding_.world_size > 1),
      statistics_(options_, /*in_python=*/!backend_.is_native),
      prefetcher_(backend_.prefetcher) {
  check_batch_fits(backend_.prefetcher.fields, std::min(sharding_.batch_size, sharding_.length));
  if (options_.sampler &&
      (plan_->shuffled() || sharding_.world_size > 1 || sharding_.groups.size > 0)) {
    fail(
        ErrorKind::argument,
        "a sampler decides the order by itself, so it cannot be combined with shuffling, sharding, "
        "buckets or a mixture");
  }
  if (options_.device) delivery_ = make_delivery(options_, backend_, prefetcher_);
  if (options_.digest_log) digest_log_.emplace(options_, shared_, backend_.is_native, identity());
}

void Session::begin_epoch() {
  cursor_.begin();
  in_pass_ = true;
  statistics_.begin_pass();
  if (options_.sampler) {
    drop_all_steps();
    feed_ = {};
    ahead_ = cursor_.place();
  } else if (backend_.is_native) {
    prefetch();
  }
}

void Session::prefetch() {
  if (in_pass_ && !options_.sampler) follow_cursor();
  prefetcher_.submit();
}

bool Session::wait(int timeout_ms) {
  if (!in_pass_) begin_epoch();
  if (!options_.sampler) follow_cursor();
  if (!has_next()) return true;
  const auto start = Statistics::Clock::now();
  const bool complete = delivery_ ? delivery_->wait(timeout_ms) : prefetcher_.wait(timeout_ms);
  statistics_.add_wait(Statistics::Clock::now() - start);
  return complete;
}

std::optional<Batch> Session::next(void* stream) {
  wait(-1);
  if (!has_next()) {
    if (options_.sampler && !feed_.ended) fail(ErrorKind::argument, "no batch has been pushed");
    cursor_.finish();
    in_pass_ = false;
    feed_ = {};
    return std::nullopt;
  }
  const Step step = steps_.front();
  const bool last =
      options_.sampler ? feed_.ended && steps_.size() == 1 : !sharding_.has_step(step.end);
  cursor_.advance(step.end, last);
  ++feed_.steps_behind;
  std::optional<Batch> batch;
  try {
    raise_failure(dataset(), prefetcher_.slot(), prefetcher_.completion(),
                  options_.timeout_seconds);
    // First, because it takes the digests of what the device made.
    if (delivery_) batch = delivery_->deliver(stream);
    statistics_.count_batch(prefetcher_.slot(), {step.start.epoch, step.first},
                            prefetcher_.request().padding);
    if (digest_log_) log_digests(step);
    std::optional<Tensor> sources;
    if (adds_sources_) sources = sources_of(prefetcher_.request());
    if (delivery_) {
      delivery_->drop();
    } else {
      batch = prefetcher_.take();
    }
    if (sources) batch->push_back(*sources);
  } catch (...) {
    cursor_.mark_failed();
    drop_step();
    throw;
  }
  steps_.pop_front();
  try {
    prefetcher_.submit();
  } catch (...) {
    return batch;  // The same error comes up again at the batch that it belongs to.
  }
  return batch;
}

void Session::pause() {
  if (delivery_) delivery_->stop();
  prefetcher_.stop();
}

bool Session::has_own_step(uint64_t position) const {
  return sharding_.has_step(position) && sharding_.share(position).count > 0;
}

// Keeps what was prefetched for the cursor's place, and drops what lies before or elsewhere.
void Session::follow_cursor() {
  const Place place = cursor_.place();
  if (!has_own_step(place.position)) return;
  while (!steps_.empty() && !has_next()) drop_step();
  if (steps_.empty()) ahead_ = place;
  plan_ahead();
}

void Session::plan_ahead() {
  // One more than can be open, so that a slot is refilled as soon as its batch is taken.
  while (steps_.size() <= options_.prefetch) {
    if (!has_own_step(ahead_.position)) {
      if (!backend_.is_native || !has_own_step(0)) return;
      ahead_ = ahead_.next_epoch();
    }
    const Share share = sharding_.share(ahead_.position);
    Request request{.padding = share.padding()};
    request.keys.reserve(share.count);
    for (uint64_t number = 0; number < share.count; ++number) {
      const Share::Row row = share.row(number);
      request.keys.push_back(plan_->at(options_.seed, ahead_.epoch - first_epoch_, row.position));
      request.keys.back().visit += row.repeat;
    }
    enqueue({ahead_, share.first, share.step_end}, sharding_.steps_before(ahead_.position),
            std::move(request));
  }
}

void Session::enqueue(const Step& step, uint64_t number, Request request) {
  int32_t worker = request.job.worker;
  // The user's code may depend on who runs it, so timing must not decide that.
  if (!backend_.is_native && worker == kAnyWorker && options_.worker_count > 0) {
    worker = static_cast<int32_t>(number % options_.worker_count);
  }
  request.job = backend_.shape_job(request.keys.size(), /*first_of_pass=*/steps_.empty());
  request.job.worker = worker;
  prefetcher_.push(std::move(request));
  steps_.push_back(step);
  ahead_.position = step.end;
}

void Session::log_digests(const Step& step) {
  const size_t count = prefetcher_.slot().samples().size() - prefetcher_.request().padding;
  digest_log_->write({options_.seed, step.start, progress().step - 1, step.first},
                     prefetcher_.slot().samples().first(count));
}

void Session::drop_step() {
  delivery_ ? delivery_->drop() : prefetcher_.drop();
  steps_.pop_front();
}

void Session::drop_all_steps() {
  while (!steps_.empty()) drop_step();
}

Session::Feed& Session::feed() {
  if (!options_.sampler || !in_pass_ || feed_.ended) {
    fail(ErrorKind::argument, "indices are sent only during a pass, to a loader with a sampler");
  }
  return feed_;
}

// A sampler may count from the end, as Python does. A Python dataset sees to that itself.
uint64_t Session::from_start(uint64_t index) const {
  const uint64_t length = dataset().length();
  return backend_.is_native && index >= length && index + length < length ? index + length : index;
}

void Session::skip(std::span<const uint64_t> indices) {
  ++feed().steps_behind;
  for (const uint64_t index : indices) feed_.visits.count(from_start(index));
}

size_t Session::room() const { return feed_.ended ? 0 : options_.prefetch + 1 - steps_.size(); }

void Session::push(std::span<const uint64_t> indices, std::string payload, int32_t worker) {
  Visits& visits = feed().visits;
  if (room() == 0 || std::ssize(indices) > kMaxBatchSize || worker < kAnyWorker ||
      worker >= static_cast<int32_t>(options_.worker_count)) {
    fail(ErrorKind::argument, "there is no room for the batch, or no such worker");
  }
  Request request{.payload = std::move(payload), .job = {.worker = worker}};
  for (const uint64_t index : indices) {
    request.keys.push_back({options_.seed, ahead_.epoch - first_epoch_, from_start(index)});
    if (backend_.is_native) dataset().check(request.keys.back());
  }
  for (Key& key : request.keys) {
    key.visit = visits.count(key.index) * options_.sampler->world_size + options_.sampler->rank;
  }
  enqueue({ahead_, ahead_.position, ahead_.position + indices.size()},
          feed_.steps_behind + steps_.size(), std::move(request));
  prefetcher_.submit();
}

void Session::push_end() {
  feed().ended = true;
  if (steps_.empty()) cursor_.complete();
}

uint64_t Session::steps_left() const { return sharding_.steps(cursor_.place().position); }

void Session::seek(Place place) {
  drop_all_steps();
  cursor_.load(place);
  in_pass_ = false;
}

void Session::reseed(uint64_t seed, uint64_t first_epoch) {
  if (seed == options_.seed && first_epoch == first_epoch_) return;
  drop_all_steps();
  options_.seed = seed;
  first_epoch_ = first_epoch;
}

Progress Session::progress() const {
  const Place place = cursor_.shown();
  const bool counted = options_.sampler && in_pass_ && place == cursor_.place();
  return {.seed = options_.seed,
          .place = place,
          .step = counted ? feed_.steps_behind : sharding_.steps_before(place.position),
          .steps = sharding_.steps(),
          .digest = statistics_.digest()};
}

const Identity& Session::identity() const {
  if (identity_) return *identity_;
  const char* own_order = plan_->shuffled() ? "shuffled" : "sequential";
  const auto [data, pipeline] = dataset().fingerprints();
  identity_ = {to_hex(data), to_hex(pipeline),
               options_.sampler ? options_.sampler->name : own_order};
  return *identity_;
}

std::string Session::save_state(std::optional<Place> place) const {
  return State{options_.seed, place.value_or(cursor_.saved()), identity()}.to_json();
}

void Session::load_state(std::string_view json, bool strict) {
  const State state = State::from_json(json);
  if (strict) state.require(identity());
  seek(state.place);
  options_.seed = state.seed;
}

Report Session::stats() const {
  Report stats;
  stats.set("num_workers", options_.worker_count)
      .set("prefetch", options_.prefetch)
      .set("rank", sharding_.rank)
      .set("world_size", sharding_.world_size)
      .set("simd", simd_target())
      .set("processes", prefetcher_.processes())
      .set("worker_restarts", prefetcher_.worker_deaths())
      .set("coordinator_restarts", prefetcher_.coordinator_restarts());
  if (delivery_) stats.set("device", delivery_->stats());
  statistics_.describe(stats);
  return stats;
}

}  // namespace loaderd
