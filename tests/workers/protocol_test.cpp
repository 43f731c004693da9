#include <doctest/doctest.h>

#include "rng/stream.hpp"
#include "tests/workers/simulation.hpp"
#include "workers/protocol/scheduler.hpp"

namespace loaderd::testing {
namespace {

// Runs the scenario once for every sequence of choices, counting through them like an odometer.
void simulate_every_order(const Scenario& scenario, Coverage& coverage) {
  struct Digit {
    size_t value;
    size_t count;
  };
  std::vector<Digit> digits;
  do {
    size_t depth = 0;
    const auto choose = [&](size_t count) {
      if (depth == digits.size()) digits.push_back({0, count});
      return digits[depth++].value;
    };
    simulate(scenario, choose, 1, coverage);
    while (!digits.empty() && ++digits.back().value == digits.back().count) digits.pop_back();
  } while (!digits.empty());
}

Scenario random_scenario(rng::Stream& random) {
  const auto below = [&](uint32_t bound) { return static_cast<uint32_t>(random.below(bound)); };
  Scenario scenario{1 + below(5), 1 + below(4)};
  scenario.jobs.resize(1 + below(8));
  for (Job& job : scenario.jobs) {
    job = {.sample_count = below(9), .run_length = 1 + below(4), .has_finish = random.chance(0.5)};
    if (random.chance(0.3)) job.worker = below(scenario.worker_count);
  }
  scenario.kills = below(Scheduler::kDeathsOutsideSamples);
  scenario.stalls = random.chance(0.2) ? 2 : 0;
  if (random.chance(0.3)) scenario.poison = below(4);
  return scenario;
}

void check_reached(const Coverage& coverage, size_t branch_count) {
  for (size_t branch = 0; branch < branch_count; ++branch) {
    CAPTURE(branch);
    CHECK(coverage[branch] > 0);
  }
}

}  // namespace

TEST_CASE("small batches survive every order of steps and deaths") {
  Coverage coverage{};
  simulate_every_order({2, 1, {{.sample_count = 2, .has_finish = true}}, /*kills=*/1}, coverage);
  simulate_every_order({2, 1, {{.sample_count = 1, .has_finish = true}}, /*kills=*/2}, coverage);
  simulate_every_order({1, 2, {{.sample_count = 1}, {.sample_count = 1}}, /*kills=*/2}, coverage);
  check_reached(coverage, kGaveUpOnDeaths);
  CHECK(coverage[kGaveUpOnDeaths] == 0);
}

TEST_CASE("seeded runs with kills and stalls and a deadly sample keep the protocol") {
  Coverage coverage{};
  for (uint64_t seed = 0; seed < 20'000; ++seed) {
    CAPTURE(seed);
    rng::Stream random({.seed = seed}, 0);
    const auto choose = [&](size_t count) { return random.below(count); };
    simulate(random_scenario(random), choose, /*fault_odds=*/8, coverage);
  }
  check_reached(coverage, kBranchCount);
}

TEST_CASE("every worker has a part of the first batch before any has two") {
  Scheduler scheduler(4);
  scheduler.submit({.sample_count = 16, .run_length = 2});
  for (uint32_t turn = 0; turn < 8; ++turn) CHECK(scheduler.assign()->worker == turn % 4);
  CHECK(!scheduler.assign());
}

TEST_CASE("workers that die before any sample are not started for ever") {
  Scheduler scheduler(1);
  scheduler.submit({.sample_count = 1});
  int deaths = 0;
  for (; scheduler.assign(); ++deaths) scheduler.worker_died(0, {.exit_code = 1});
  CHECK(deaths == Scheduler::kDeathsOutsideSamples);
  CHECK(scheduler.take_completion()->cause.exit_code == 1);
}

}  // namespace loaderd::testing
