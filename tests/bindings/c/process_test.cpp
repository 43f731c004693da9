#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <random>
#include <thread>

#include "tests/bindings/support.hpp"
#include "tests/support/process.hpp"

namespace loaderd::testing {
namespace {

constexpr const char* kInline = R"({"batch_size": 4, "num_workers": 0})";
constexpr const char* kTwoWorkers = R"({"batch_size": 4, "num_workers": 2})";

// The second batch of three fails with this status and message, and the others arrive.
void check_second_batch_fails(SampleHook hook, loaderd_status status, const char* message) {
  const Loader loader(noise(12, hook), R"({"batch_size": 4, "num_workers": 2, "timeout": 1})");
  for (const loaderd_status expected : {+LOADERD_OK, status, +LOADERD_OK, +LOADERD_END}) {
    loaderd_batch* batch = nullptr;
    CHECK(loaderd_next(loader.get(), nullptr, &batch) == expected);
    loaderd_batch_release(batch, nullptr);
  }
  CHECK(loaderd_last_error() == doctest::Contains(message));
}

const char* hang_at_six(uint64_t index) {
  if (index != 6) return nullptr;
  for (;;) pause();
}

}  // namespace

TEST_CASE("killing workers and coordinators between batches changes no byte") {
  const Photos photos;
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const Dataset& dataset : {photos.open(), noise(23)}) {
    Loader calm(dataset, kInline);
    // With more batches made ahead, the run could end before it needed the victims.
    Loader loader(dataset, R"({"batch_size": 4, "num_workers": 2, "prefetch": 1})");
    for (int epoch = 0; epoch < 4; ++epoch) {
      Rows rows;
      for (const Batch& batch : loader) {
        const std::vector<pid_t> pids = processes(loader);
        // The coordinator once a pass, and otherwise a worker if one has started.
        if (rows.size() == 12) kill(pids.front(), SIGKILL);
        if (rows.size() < 12 && pids.size() > 1)
          kill(pids[1 + random() % (pids.size() - 1)], SIGKILL);
        append(batch, rows);
      }
      CHECK((rows == read_pass(calm)));
    }
    CHECK(statistic(loader, "worker_restarts") > 0);
    CHECK(statistic(loader, "coordinator_restarts") > 0);
  }
}

TEST_CASE("a callback's failure names its sample") {
  check_second_batch_fails([](uint64_t index) { return index == 6 ? "no such row" : nullptr; },
                           LOADERD_ERROR_DATA, "sample 6: no such row");
}

TEST_CASE("a callback's exception becomes a status") {
  const auto hook = [](uint64_t index) -> const char* {
    if (index == 6) throw std::bad_alloc();
    return nullptr;
  };
  check_second_batch_fails(hook, LOADERD_ERROR_RESOURCE, "sample 6: out of memory");
}

TEST_CASE("a sample that kills its workers is named with the signal") {
  const auto hook = [](uint64_t index) -> const char* {
    if (index == 6) raise(SIGKILL);
    return nullptr;
  };
  check_second_batch_fails(hook, LOADERD_ERROR_WORKER,
                           "sample 6 killed 3 workers in a row; the last was killed by SIGKILL");
}

TEST_CASE("a sample that never ends is named after the timeout") {
  check_second_batch_fails(hang_at_six, LOADERD_ERROR_WORKER, "sample 6 timed out");
}

TEST_CASE("a worker that cannot be killed is an error and not a hang") {
  Loader loader(noise(12, hang_at_six), R"({"batch_size": 4, "num_workers": 1, "timeout": 1})");
  loader.next();
  // A tracer holds it on its way out, as a file system that never answers would.
  const pid_t worker = processes(loader).back();
  if (ptrace(PTRACE_SEIZE, worker, nullptr, static_cast<long>(PTRACE_O_TRACEEXIT)) != 0) {
    MESSAGE("skipped: needs ptrace");
    return;
  }
  CHECK_THROWS_WITH_AS(loader.next(), doctest::Contains("cannot be killed"), Error);
  CHECK(loader.progress().position == 4);
  CHECK(ptrace(PTRACE_DETACH, worker, nullptr, nullptr) == 0);
}

// A fork can leave a sanitizer's own allocator locked.
TEST_CASE("a callback's workers are forked safely from a trainer whose threads are busy" *
          doctest::skip(LOADERD_SANITIZED)) {
  Loader calm(noise(23), kInline);
  const Rows expected = read_pass(calm);
  const auto churn = [](const std::stop_token& stop) {
    while (!stop.stop_requested()) Loader(noise(8), kInline).next();
  };
  const std::array threads{std::jthread(churn), std::jthread(churn)};
  for (int round = 0; round < 20; ++round) {
    Loader loader(noise(23), kTwoWorkers);
    CHECK((read_pass(loader) == expected));
  }
}

TEST_CASE("a wait can run out, and closing ends even a stuck worker") {
  std::vector<pid_t> pids;
  {
    Loader loader(noise(12, hang_at_six), kTwoWorkers);
    loader.next();
    CHECK(loaderd_wait(loader.get(), 20) == LOADERD_PENDING);
    pids = processes(loader);
  }
  CHECK(pids.size() == 3);
  for (const pid_t pid : pids) CHECK(kill(pid, 0) != 0);
}

TEST_CASE("a pause ends the processes and loses nothing") {
  const Dataset dataset = noise(23);
  Loader calm(dataset, kInline);
  Loader loader(dataset, kTwoWorkers);
  Rows rows;
  for (const Batch& batch : loader) {
    check(loaderd_pause(loader.get()));
    CHECK(processes(loader).empty());
    append(batch, rows);
  }
  CHECK((rows == read_pass(calm)));
}

TEST_CASE("threads that share a loader get each batch once") {
  Loader calm(noise(200), kInline);
  Loader loader(noise(200), kTwoWorkers);
  std::array<Rows, 5> parts;
  {
    std::vector<std::jthread> threads;
    threads.reserve(parts.size());
    for (Rows& rows : parts) {
      threads.emplace_back([&] {
        for (int step = 0; step < 10; ++step) append(*loader.next(), rows);
      });
    }
  }
  Rows all;
  for (const Rows& rows : parts) all.append_range(rows);
  std::sort(all.begin(), all.end());
  CHECK((all == read_pass(calm)));
}

TEST_CASE("a forked child is refused its parent's loader, and cannot close it") {
  Loader loader(noise(23), kTwoWorkers);
  loader.next();
  CHECK(holds_in_child([&] {
    const loaderd_status status = loaderd_wait(loader.get(), 0);
    loaderd_close(loader.get());
    return status == LOADERD_ERROR_ARGUMENT;
  }));
  CHECK(read_pass(loader).size() == 23);
  CHECK(statistic(loader, "coordinator_restarts") == 0);
}

}  // namespace loaderd::testing
