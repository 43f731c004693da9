#include "workers/trainer/failure.hpp"

#include <csignal>
#include <cstring>

#include "loader/base/decimal.hpp"
#include "workers/protocol/scheduler.hpp"

namespace loaderd {
namespace {

void raise_if_failed(Slot& slot, const Outcome& outcome) {
  if (!outcome.is(Outcome::Status::failed)) return;
  if (outcome.error_kind == ErrorKind::resource && outcome.message.bytes == 0) {
    fail(ErrorKind::resource, "a worker ran out of memory, with none left to say more");
  }
  throw Error(outcome.error_kind, std::string(slot.text(outcome.message)));
}

std::string describe(const Death& death) {
  if (death.signal == 0) return formatted("exited with code {}", death.exit_code);
  const char* abbreviation = sigabbrev_np(death.signal);
  return formatted("was killed by SIG{}{}", abbreviation == nullptr ? "RT" : abbreviation,
                   death.signal == SIGKILL ? ", which the kernel sends when memory runs out" : "");
}

[[noreturn]] void raise_death(const std::string& culprit, const Death& death, double timeout) {
  if (death.timed_out) {
    fail(ErrorKind::worker, "{} timed out: it took longer than timeout={} seconds", culprit,
         decimal(timeout));
  }
  fail(ErrorKind::worker, "{} killed {} workers in a row; the last {}", culprit,
       death.sample == kNoSample ? Scheduler::kDeathsOutsideSamples : Scheduler::kDeathsPerSample,
       describe(death));
}

}  // namespace

void raise_failure(const Dataset& dataset, Slot& slot, const Completion& completion,
                   double timeout_seconds) {
  const std::span<const SampleRecord> samples = slot.samples();
  const Death& death = completion.cause;
  for (int32_t number = 0; number < std::ssize(samples); ++number) {
    raise_if_failed(slot, samples[number].outcome);
    if (completion.given_up && death.sample == number) {
      raise_death(dataset.name(samples[number].key), death, timeout_seconds);
    }
  }
  if (completion.given_up) {
    const std::string first = samples.empty() ? "nothing" : dataset.name(samples.front().key);
    raise_death(
        formatted("starting a worker for, or collating, the batch that begins with {}", first),
        death, timeout_seconds);
  }
  raise_if_failed(slot, slot.header().outcome);
}

}  // namespace loaderd
