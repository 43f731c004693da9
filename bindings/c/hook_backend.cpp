#include <malloc.h>

#include <algorithm>
#include <map>

#include "bindings/c/backends.hpp"
#include "bindings/c/guard.hpp"
#include "bindings/c/handles.hpp"
#include "loader/base/hash.hpp"
#include "loader/image/pixels/tensor_writer.hpp"
#include "workers/processes/coordinator.hpp"

using namespace loaderd;

struct loaderd_task {
  const Task& task;
  Slot& slot;
  CurrentSample& current;
  std::vector<loaderd_key> keys;
  std::map<const void*, Extent> allocated;
  std::vector<TensorRecord> attached;

  SampleRecord& sample(size_t number) {
    if (number >= keys.size()) fail(ErrorKind::argument, "the batch has no sample {}", number);
    return slot.samples()[number];
  }
};

namespace {

class HookProducer final : public Producer {
 public:
  explicit HookProducer(const loaderd_hooks& hooks) : hooks_(hooks) {}

  pid_t fork_worker() override { return hooks_.fork(hooks_.context); }
  void stop() override { hooks_.stop(hooks_.context); }
  void start(uint32_t worker) override {
    // A batch's samples are freed together. Handing them back to the kernel each time would cost
    // a page fault for every page of the next batch.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 512 << 20);
    hooks_.start(hooks_.context, worker);
  }

 private:
  void run(const Task& task, Slot& slot, CurrentSample& current) override {
    // A worker died between delivering the batch and saying so.
    if (slot.header().outcome.is(Outcome::Status::done)) return;
    loaderd_task context{task, slot, current};
    for (const SampleRecord& sample : slot.samples()) context.keys.push_back(from_key(sample.key));
    StageClock clock;
    clock.enter(Stage::user_code);
    check_hook(hooks_.run(hooks_.context, &context), "run");
    slot.add_times(clock.restart());
  }

  loaderd_hooks hooks_;
};

}  // namespace

Backend loaderd::hook_backend(const loaderd_hooks& hooks, const Options& options) {
  const auto launch = [hooks](std::span<const int> descriptors) {
    int32_t pid = 0;
    check_hook(hooks.launch(hooks.context, descriptors.data(), descriptors.size(), &pid), "launch");
    return pid;
  };
  const uint32_t workers = options.worker_count;
  const ProcessPoolOptions pool{workers, options.timeout_seconds, launch, /*launcher_reaps=*/true};
  const auto make_pool = [hooks, pool](std::span<Slot> slots) {
    return pool.worker_count == 0 ? make_inline_pool(slots, std::make_shared<HookProducer>(hooks))
                                  : make_process_pool(slots, pool);
  };
  const bool splits = hooks.splits_first_batch != 0 && workers > 1;
  const auto shape_job = [workers, splits](uint32_t count, bool first_of_pass) {
    if (!splits || !first_of_pass || count < 2)
      return Job{.sample_count = count, .run_length = count};
    // Samples differ in cost, so short runs let the workers end together.
    constexpr uint32_t kRunsPerWorker = 16;
    const uint32_t run_length = std::max(1U, count / (kRunsPerWorker * workers));
    return Job{.sample_count = count, .run_length = run_length, .has_finish = true};
  };
  return {{options.prefetch, {}, make_pool}, shape_job, /*is_native=*/false};
}

void loaderd_serve(const int32_t* descriptors, size_t count, const loaderd_hooks* hooks) {
  run_coordinator({descriptors, count}, [&] { return std::make_shared<HookProducer>(*hooks); });
}

loaderd_status loaderd_task_get(loaderd_task* task, loaderd_task_view* view) {
  return guard([&] {
    const std::string_view payload = given(task, "task")->slot.text(task->slot.header().payload);
    *given(view, "view") = {.keys = task->keys.data(),
                            .key_count = static_cast<uint32_t>(task->keys.size()),
                            .first = task->task.first,
                            .count = task->task.count,
                            .ends_batch = task->task.count == task->keys.size() ? 1 : 0,
                            .follows_runs = task->task.is_finish ? 1 : 0,
                            .payload = payload.data(),
                            .payload_bytes = payload.size()};
  });
}

loaderd_status loaderd_task_enter(loaderd_task* task, int32_t sample) {
  return guard([&] {
    if (sample != kNoSample) given(task, "task")->sample(sample);
    given(task, "task")->current.enter(sample);
    return task->slot.header().cancelled ? LOADERD_END : LOADERD_OK;
  });
}

loaderd_status loaderd_task_allocate(loaderd_task* task, uint64_t bytes, void** data) {
  return guard([&] {
    const Extent extent = given(task, "task")->slot.allocate(bytes);
    *given(data, "data") = task->slot.writable(extent);
    task->allocated[*data] = extent;
  });
}

loaderd_status loaderd_task_put_row(loaderd_task* task, size_t number, uint32_t sample,
                                    const void* data, uint64_t row_bytes) {
  return guard([&] {
    given(task, "task")->sample(sample);
    const std::optional<Extent> rows = task->slot.share(number, row_bytes * task->keys.size());
    if (!rows) return LOADERD_END;
    stream_bytes({static_cast<const uint8_t*>(given(data, "data")), row_bytes},
                 task->slot.writable({rows->offset + sample * row_bytes, row_bytes}));
    TensorWriter::finish();
    return LOADERD_OK;
  });
}

loaderd_status loaderd_task_rows(loaderd_task* task, size_t number, uint64_t row_bytes,
                                 void** data) {
  return guard([&] {
    const auto rows = given(task, "task")->slot.share(number, row_bytes * task->keys.size());
    if (!rows) fail(ErrorKind::argument, "no row of that size has been put");
    *given(data, "data") = task->slot.view<uint8_t>(*rows).data();
    task->allocated[*data] = *rows;
  });
}

loaderd_status loaderd_task_count_images(loaderd_task* task, uint64_t count) {
  return guard([&] { given(task, "task")->slot.header().pillow_images += count; });
}

loaderd_status loaderd_task_attach(loaderd_task* task, const void* data, uint64_t bytes) {
  return guard([&] {
    auto tensor = TensorRecord::describe({}, {static_cast<int64_t>(bytes)});
    const auto place = given(task, "task")->allocated.find(data);
    tensor.data = place != task->allocated.end() && place->second.bytes == bytes
                      ? place->second
                      : task->slot.store({static_cast<const uint8_t*>(data), bytes});
    task->attached.push_back(tensor);
  });
}

loaderd_status loaderd_task_deliver(loaderd_task* task, int32_t sample) {
  return guard([&] {
    Slot& slot = given(task, "task")->slot;
    Outcome& outcome = sample == kNoSample ? slot.header().outcome : task->sample(sample).outcome;
    const std::vector<TensorRecord> tensors = std::exchange(task->attached, {});
    // A task that is redone must not change what may already be read.
    if (outcome.is(Outcome::Status::done)) return;
    outcome.tensors = slot.store(bytes_of(std::span(tensors)));
    outcome.succeed();
  });
}

loaderd_status loaderd_task_fetch(loaderd_task* task, uint32_t sample, size_t number, void** data,
                                  uint64_t* bytes) {
  return guard([&] {
    const Outcome& outcome = given(task, "task")->sample(sample).outcome;
    if (!outcome.is(Outcome::Status::done)) return LOADERD_END;
    const auto tensors = task->slot.view<TensorRecord>(outcome.tensors);
    if (number >= tensors.size()) return LOADERD_END;
    *given(data, "data") = task->slot.view<uint8_t>(tensors[number].data).data();
    *given(bytes, "bytes") = tensors[number].data.bytes;
    return LOADERD_OK;
  });
}

loaderd_status loaderd_task_record(loaderd_task* task, uint32_t sample, uint64_t index,
                                   uint64_t digest, const char* replaced_because) {
  return guard([&] {
    SampleRecord& record = given(task, "task")->sample(sample);
    record.index = index;
    record.digest = digest;
    if (replaced_because == nullptr) return;
    record.outcome.message = task->slot.store(bytes_of(replaced_because));
    record.replaced = true;
  });
}

loaderd_status loaderd_dataset_replacement(const loaderd_dataset* dataset, const loaderd_key* key,
                                           uint64_t attempt, const uint64_t* among, size_t count,
                                           loaderd_key* other) {
  return guard([&] {
    if (attempt > kReplacementAttempts) return LOADERD_END;
    const Dataset& order = *given(dataset, "dataset")->shared.dataset;
    *given(other, "other") =
        from_key(order.replacement_among({among, count}, to_key(key), attempt));
    return LOADERD_OK;
  });
}

uint64_t loaderd_hash(uint64_t previous, const void* data, size_t bytes) {
  return Hash().add(previous).add(Bytes(static_cast<const uint8_t*>(data), bytes)).value();
}
