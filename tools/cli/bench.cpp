#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <map>
#include <ranges>

#include "setup.hpp"
#include "terminal.hpp"

namespace loaderd::cli {
namespace {

constexpr uint64_t kBatchSize = 256;
constexpr uint32_t kPhotoCount = 256;

double cpu_seconds(pid_t process) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &time) != 0) return 0;
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

// Heap and stack, without the slots, the index and the libraries.
uint64_t private_bytes(pid_t process) {
  std::ifstream summary(formatted("/proc/{}/smaps_rollup", process));
  uint64_t kilobytes = 0;
  for (std::string word; summary >> word;) {
    if (word == "Anonymous:") summary >> kilobytes;
  }
  return kilobytes << 10;
}

uint64_t slot_bytes() {
  uint64_t bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    struct stat status{};
    if (read_symlink(entry, closed).string().starts_with("/memfd:loaderd-slot") &&
        stat(entry.path().c_str(), &status) == 0) {
      bytes += status.st_blocks * 512;
    }
  }
  return bytes;
}

// What a loader has done and spent up to one moment.
struct Reading {
  Json stats;
  Clock::time_point time = Clock::now();
  std::vector<pid_t> processes{getpid()};  // then the coordinator, then the workers
  std::map<pid_t, double> cpu;

  explicit Reading(const Loader& loader) : stats(Json::parse(loader.stats())) {
    for (const Json& pid : stats["processes"].items()) {
      processes.push_back(static_cast<pid_t>(pid.count()));
    }
    for (const pid_t pid : processes) cpu[pid] = cpu_seconds(pid);
  }
};

Json describe_span(const Reading& start, const Reading& end) {
  const uint64_t samples = end.stats["samples"].count() - start.stats["samples"].count();
  const double seconds = std::chrono::duration<double>(end.time - start.time).count();
  const auto each = [&](double total) { return 1e6 * total / static_cast<double>(samples); };
  double cpu[3] = {};
  uint64_t worker_bytes = 0;
  for (const auto [place, pid] : std::views::enumerate(end.processes)) {
    const double before = start.cpu.contains(pid) ? start.cpu.at(pid) : 0;
    cpu[std::min<size_t>(place, 2)] += end.cpu.at(pid) - before;
    if (place >= 2) worker_bytes = std::max(worker_bytes, private_bytes(pid));
  }
  Json::Members stages;
  for (const auto& [stage, time] : end.stats["stage_seconds"].members()) {
    stages.emplace_back(stage, each(time.number() - start.stats["stage_seconds"][stage].number()));
  }
  return Json::object(
      {{"samples_per_second", static_cast<double>(samples) / seconds},
       {"timed_samples", samples},
       {"timed_seconds", seconds},
       {"cpu_microseconds_per_sample",
        Json::object(
            {{"workers", each(cpu[2])}, {"coordinator", each(cpu[1])}, {"trainer", each(cpu[0])}})},
       {"stage_microseconds_per_sample", Json::object(stages)},
       {"memory_bytes", Json::object({{"slots", slot_bytes()}, {"worker", worker_bytes}})},
       {"num_workers", end.stats["num_workers"]},
       {"simd", end.stats["simd"]},
       {"decode_paths", end.stats["decode_paths"]},
       {"limit", end.stats["limit"]}});
}

// Takes one batch, going on into the next epoch if need be.
void take_batch(Loader& loader) {
  if (!next_batch(loader) && !next_batch(loader)) fail("an epoch of this dataset has no batch");
}

// The first batches pay for starting the processes and for touching the slots' pages, so the clock
// starts after them.
Json time_loader(const Setup& setup, const Dataset& dataset, const Flags& flags) {
  ProgressBar bar("timing");
  const auto opened = Clock::now();
  Loader loader = setup.load(dataset, {{"digest", false}});
  take_batch(loader);
  const double first_batch_seconds = seconds_since(opened);
  uint64_t taken = 1;
  const uint64_t warm_up = 2 * Json::parse(loader.stats())["prefetch"].count() + 2;
  for (; taken < warm_up; ++taken) take_batch(loader);
  const double wanted = static_cast<double>(flags.epochs.value_or(1)) * loader.progress().steps;
  const Reading start(loader);
  double done = 0;
  while (done < 1) {
    take_batch(loader);
    const double timed = seconds_since(start.time);
    done = std::min(++taken / wanted, timed < flags.seconds ? timed / flags.seconds : 1);
    bar.show(done);
  }
  return describe_span(start, Reading(loader)).with({{"first_batch_seconds", first_batch_seconds}});
}

uint64_t take_digest(const Setup& setup, const Dataset& dataset, uint64_t epochs) {
  ProgressBar bar("hashing");
  Loader loader = setup.load(dataset, {{"digest", true}});
  const double wanted = static_cast<double>(epochs) * loader.progress().steps;
  for (uint64_t epoch = 0, taken = 0; epoch < epochs; ++epoch) {
    while (next_batch(loader)) bar.show(++taken / wanted);
  }
  return loader.progress().digest;
}

std::string list_times(const Json& times) {
  double total = 0;
  std::vector<std::string> parts;
  for (const auto& [name, time] : times.members()) {
    if (time.number() == 0) continue;
    total += time.number();
    parts.push_back(formatted("{} {:.1f}", name, time.number()));
  }
  return formatted("{:.0f} us a sample: {}", total, listed(parts));
}

void print(const Setup& setup, const Json& result) {
  const Json memory = result["memory_bytes"];
  say("data         {}: {} of {} samples, opened in {:.0f} ms", setup.name,
      setup.description["dataset"].text(), result["length"].count(),
      1e3 * result["open_seconds"].number());
  say("loader       {}, batches of {}, seed {}, {}, {}",
      counted(result["num_workers"].count(), "worker"), result["batch_size"].dump(),
      result["seed"].count(), result["shuffle"].is_true() ? "shuffled" : "in order",
      result["simd"].text());
  say("throughput   {:.0f} samples/s ({} in {:.1f} s)", result["samples_per_second"].number(),
      result["timed_samples"].count(), result["timed_seconds"].number());
  say("first batch  {:.0f} ms", 1e3 * result["first_batch_seconds"].number());
  say("CPU time     {}", list_times(result["cpu_microseconds_per_sample"]));
  say("by stage     {}", list_times(result["stage_microseconds_per_sample"]));
  say("memory       {:.0f} MB of slots, and {:.1f} MB a worker", memory["slots"].number() / 1e6,
      memory["worker"].number() / 1e6);
  if (!result["digest"].is_null()) say("digest       {}", result["digest"].text());
  say("{}", result["limit"].text());
}

}  // namespace

ExitCode bench(const Flags& flags) {
  Setup setup = Setup::read(flags, kPhotoCount);
  const auto start = Clock::now();
  const Dataset dataset = setup.open();
  const double open_seconds = seconds_since(start);
  setup.options = setup.options.with({{"batch_size", setup.batch_size(dataset, kBatchSize)}});
  Json::Members result = time_loader(setup, dataset, flags).members();
  const Json digest =
      flags.no_digest ? Json() : hex(take_digest(setup, dataset, flags.epochs.value_or(1)));
  result.insert(result.end(), {{"open_seconds", open_seconds},
                               {"length", dataset.size()},
                               {"epochs", flags.epochs.value_or(1)},
                               {"batch_size", setup.options["batch_size"]},
                               {"seed", setup.options["seed"]},
                               {"shuffle", setup.options["shuffle"]},
                               {"digest", digest}});
  flags.json ? print_json(Json::object(result)) : print(setup, Json::object(result));
  return kFine;
}

}  // namespace loaderd::cli
