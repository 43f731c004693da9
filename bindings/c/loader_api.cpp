#include <unistd.h>

#include <mutex>

#include "bindings/c/backends.hpp"
#include "bindings/c/guard.hpp"
#include "bindings/c/handles.hpp"
#include "gpu/stager.hpp"
#include "workers/trainer/rank_environment.hpp"
#include "workers/trainer/session.hpp"

using namespace loaderd;

struct loaderd_loader {
  Session session;
  pid_t owner = getpid();
  // With no workers a hook runs under it, and may ask for the loader's progress.
  std::recursive_mutex mutex;
};

namespace {

template <class Body>
loaderd_status with_session(loaderd_loader* loader, const Body& body) {
  return guard([&] {
    if (given(loader, "loader")->owner != getpid()) {
      fail(ErrorKind::argument,
           "this loader belongs to process {}; a forked child must open its own", loader->owner);
    }
    const std::lock_guard lock(loader->mutex);
    return body(loader->session);
  });
}

std::span<const uint64_t> given_indices(const uint64_t* indices, size_t count) {
  return {count == 0 ? indices : given(indices, "indices"), count};
}

}  // namespace

loaderd_status loaderd_open_with_hooks(const loaderd_dataset* dataset, const char* options,
                                       const loaderd_allocator* allocator,
                                       const loaderd_hooks* hooks, loaderd_loader** loader) {
  return guard([&] {
    given(loader, "loader");
    const SharedDataset& shared = given(dataset, "dataset")->shared;
    const Options parsed = Options::parse(options == nullptr ? "{}" : options, gpu::make_stager);
    Backend backend =
        hooks == nullptr ? native_backend(shared, parsed) : hook_backend(*hooks, parsed);
    *loader =
        new loaderd_loader{Session(shared, parsed, std::move(backend), cuda_delivery(allocator))};
  });
}

loaderd_status loaderd_open(const loaderd_dataset* dataset, const char* options,
                            const loaderd_allocator* allocator, loaderd_loader** loader) {
  return loaderd_open_with_hooks(dataset, options, allocator, nullptr, loader);
}

void loaderd_close(loaderd_loader* loader) {
  // A forked child that exits must not stop its parent's workers.
  if (loader != nullptr && loader->owner == getpid()) delete loader;
}

loaderd_status loaderd_begin_epoch(loaderd_loader* loader) {
  return with_session(loader, [](Session& session) { session.begin_epoch(); });
}

loaderd_status loaderd_prefetch(loaderd_loader* loader) {
  return with_session(loader, [](Session& session) { session.prefetch(); });
}

loaderd_status loaderd_next(loaderd_loader* loader, void* stream, loaderd_batch** batch) {
  return with_session(loader, [&](Session& session) {
    given(batch, "batch");
    std::optional<Batch> tensors = session.next(stream);
    if (!tensors) return LOADERD_END;
    *batch = new loaderd_batch{std::move(*tensors)};
    return LOADERD_OK;
  });
}

loaderd_status loaderd_wait(loaderd_loader* loader, int32_t timeout_ms) {
  return with_session(loader, [&](Session& session) {
    return session.wait(timeout_ms) ? LOADERD_OK : LOADERD_PENDING;
  });
}

loaderd_status loaderd_pause(loaderd_loader* loader) {
  return with_session(loader, [](Session& session) { session.pause(); });
}

loaderd_status loaderd_set_epoch(loaderd_loader* loader, uint64_t epoch) {
  return with_session(loader, [&](Session& session) {
    if (epoch >= INT64_MAX) fail(ErrorKind::argument, "the epoch must be below 2^63 - 1");
    session.set_epoch(epoch);
  });
}

loaderd_status loaderd_get_progress(loaderd_loader* loader, loaderd_progress* progress) {
  return with_session(loader, [&](Session& session) {
    const auto [seed, place, step, steps, digest] = session.progress();
    *given(progress, "progress") = {seed, place.epoch, step, steps, place.position, digest};
  });
}

loaderd_status loaderd_save_state(loaderd_loader* loader, char** json) {
  return with_session(loader, [&](Session& session) { give_json(session.save_state(), json); });
}

loaderd_status loaderd_get_places(loaderd_loader* loader, loaderd_places* places) {
  const auto read = [&](Session& session) {
    const auto show = [](Place place) { return loaderd_place{place.epoch, place.position}; };
    const Cursor& cursor = session.cursor();
    *given(places, "places") = {show(cursor.place()), show(cursor.saved()), show(cursor.earlier()),
                                show(cursor.upcoming()), session.steps_left()};
  };
  // A forked child has its own copy, whose lock another of the parent's threads may have held.
  if (loader != nullptr && loader->owner != getpid()) return guard([&] { read(loader->session); });
  return with_session(loader, read);
}

loaderd_status loaderd_save_state_at(loaderd_loader* loader, loaderd_place place, char** json) {
  return with_session(loader, [&](Session& session) {
    give_json(session.save_state(Place{place.epoch, place.position}), json);
  });
}

loaderd_status loaderd_seek(loaderd_loader* loader, loaderd_place place) {
  return with_session(loader,
                      [&](Session& session) { session.seek({place.epoch, place.position}); });
}

loaderd_status loaderd_reseed(loaderd_loader* loader, uint64_t seed, uint64_t first_epoch) {
  return with_session(loader, [&](Session& session) { session.reseed(seed, first_epoch); });
}

loaderd_status loaderd_load_state(loaderd_loader* loader, const char* json, int32_t strict) {
  return with_session(
      loader, [&](Session& session) { session.load_state(given(json, "json"), strict != 0); });
}

loaderd_status loaderd_stats(loaderd_loader* loader, char** json) {
  return with_session(loader, [&](Session& session) { give_json(session.stats().dump(), json); });
}

loaderd_status loaderd_skip(loaderd_loader* loader, const uint64_t* indices, size_t count) {
  return with_session(loader,
                      [&](Session& session) { session.skip(given_indices(indices, count)); });
}

loaderd_status loaderd_room(loaderd_loader* loader, size_t* batches) {
  return with_session(loader,
                      [&](Session& session) { *given(batches, "batches") = session.room(); });
}

loaderd_status loaderd_push(loaderd_loader* loader, const uint64_t* indices, size_t count,
                            const void* payload, size_t payload_bytes, int32_t worker) {
  return with_session(loader, [&](Session& session) {
    const auto* text =
        static_cast<const char*>(payload_bytes == 0 ? "" : given(payload, "payload"));
    session.push(given_indices(indices, count), {text, payload_bytes}, worker);
  });
}

loaderd_status loaderd_push_end(loaderd_loader* loader) {
  return with_session(loader, [](Session& session) { session.push_end(); });
}

extern "C" int loaderd_coordinator_main(int argc, char** argv) {
  return run_spawned_coordinator(std::span(argv, argc), gpu::make_stager);
}

loaderd_status loaderd_launcher_rank(uint64_t* rank, uint64_t* world_size) {
  return guard([&] {
    const auto launcher = find_rank_environment();
    *given(rank, "rank") = launcher ? launcher->rank : 0;
    *given(world_size, "world_size") = launcher ? launcher->world_size : 1;
  });
}
