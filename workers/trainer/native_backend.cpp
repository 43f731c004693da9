#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "loader/base/version.hpp"
#include "workers/processes/coordinator.hpp"
#include "workers/processes/process.hpp"
#include "workers/trainer/backend.hpp"
#include "workers/trainer/rank_environment.hpp"

namespace loaderd {
namespace {

constexpr uint32_t kMaxRunLength = 32;
// With no workers, a signal is seen only between runs.
constexpr uint32_t kInlineRunLength = 8;

enum Argument : int { kVersionArgument = 1, kOptionsArgument, kIndexArgument, kFirstPoolArgument };

// Found when the library is loaded, since its path may be relative to the working directory.
const std::string own_folder = [] {
  Dl_info library{};
  dladdr(&own_folder, &library);
  std::error_code ignored;
  return std::filesystem::canonical(library.dli_fname, ignored).parent_path().string();
}();

// Each run wakes the coordinator, so runs are as long as leaves every worker enough of them: two in
// a lone batch, and four among several.
uint32_t choose_run_length(uint64_t batch_size, uint64_t open_batches, uint64_t workers) {
  if (workers == 0) return kInlineRunLength;
  const uint64_t samples = batch_size * std::max<uint64_t>(2, open_batches);
  return std::clamp<uint64_t>(samples / (4 * workers), 1, kMaxRunLength);
}

pid_t spawn_coordinator(const shm::Segment& index, const std::string& options,
                        std::span<const int> pool_descriptors) {
  std::vector<int> descriptors{index.descriptor()};
  descriptors.append_range(pool_descriptors);
  std::vector<std::string> arguments{own_folder + "/loaderd-coordinator", kRelease, options};
  for (const int number : descriptors) arguments.push_back(std::to_string(number));
  return spawn(std::move(arguments), descriptors);
}

// A callback lives in the trainer's memory, where only a fork can reach it.
pid_t fork_coordinator(const std::function<std::shared_ptr<Producer>()>& make_producer,
                       std::span<const int> descriptors) {
  const pid_t pid = fork();
  if (pid < 0) shm::throw_errno("fork the coordinator");
  if (pid == 0) run_coordinator(descriptors, make_producer);
  return pid;
}

}  // namespace

const std::string& library_folder() { return own_folder; }

Backend native_backend(const SharedDataset& shared, const Options& options) {
  ProducerOptions producer = options.producer;
  // A callback writes its own tensors, whatever their kinds.
  if (!shared.index) producer.make_stager = nullptr;
  const auto make_producer = [dataset = shared.dataset, producer] {
    return std::make_shared<DatasetProducer>(dataset, producer);
  };
  const auto launch = [=](std::span<const int> descriptors) {
    return shared.index ? spawn_coordinator(*shared.index, options.json, descriptors)
                        : fork_coordinator(make_producer, descriptors);
  };
  const uint32_t workers = options.worker_count;
  warn_of_narrow_affinity(workers);
  const auto make_pool = [=](std::span<Slot> slots) {
    return workers == 0 ? make_inline_pool(slots, make_producer())
                        : make_process_pool(slots, {workers, options.timeout_seconds, launch});
  };
  const auto model = make_producer();
  const auto shape_job = [workers, prefetch = options.prefetch, has_finish = model->has_finish()](
                             uint32_t count, bool first) {
    const uint32_t run_length = choose_run_length(count, first ? 1 : prefetch, workers);
    return Job{.sample_count = count, .run_length = run_length, .has_finish = has_finish};
  };
  Backend backend{
      {options.prefetch, shared.dataset->fields(), make_pool, /*restarts_coordinator=*/true},
      shape_job};
  if (const std::optional<size_t> staged = model->staged_field()) {
    backend.staged_image = backend.prefetcher.fields[*staged];
    backend.prefetcher.fields[*staged].shape.reset();
  }
  return backend;
}

int run_spawned_coordinator(std::span<char*> arguments, MakeStager make_stager) {
  if (std::ssize(arguments) <= kFirstPoolArgument + static_cast<int>(kFirstSlotDescriptor)) {
    std::fputs("loaderd-coordinator is started by libloaderd, not by hand\n", stderr);
    return EXIT_FAILURE;
  }
  // Nothing in the segments can be trusted to have this version's layout.
  if (std::string_view(arguments[kVersionArgument]) != kRelease) {
    std::fprintf(stderr, "loaderd: %s is version %s, but the library that started it is %s\n",
                 arguments[0], kRelease, arguments[kVersionArgument]);
    return kWrongVersionExitCode;
  }
  std::vector<int> descriptors;
  for (const char* text : arguments.subspan(kIndexArgument)) {
    descriptors.push_back(static_cast<int>(std::strtol(text, nullptr, 10)));
  }
  close_descriptors_except(descriptors);
  run_coordinator(std::span(descriptors).subspan(1), [&] {
    shm::Segment index(shm::Descriptor(descriptors.front(), "take over the index"));
    return std::make_shared<DatasetProducer>(
        SharedDataset::open(std::move(index)).dataset,
        parse_producer_options(arguments[kOptionsArgument], make_stager));
  });
}

}  // namespace loaderd
