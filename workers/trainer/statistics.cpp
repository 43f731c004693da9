#include "workers/trainer/statistics.hpp"

#include <algorithm>
#include <numeric>

#include "loader/base/decimal.hpp"
#include "loader/base/hash.hpp"
#include "loader/base/log.hpp"

namespace loaderd {
namespace {

// A rate means little over the first few samples.
constexpr double kMinSamplesForRate = 1000;
constexpr uint64_t kLoggedReplacements = 100;
// The workers keep up if the trainer waits for less than this share of its time.
constexpr double kNegligibleWait = 0.1;

constexpr std::array<const char*, kStageNames.size()> kStageCauses{
    "Storage", "Decoding", "Transforming", "The dataset's own code", "Assembling batches"};

double seconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double>(time).count();
}

}  // namespace

void Statistics::count_batch(Slot& slot, Place first, size_t padding) {
  const auto now = Clock::now();
  spent_.in_passes += now - std::exchange(last_delivery_, now);
  if (batches_ == 0) at_first_batch_ = spent_;
  for (size_t stage = 0; stage < stage_times_.size(); ++stage) {
    stage_times_[stage] += slot.header().stage_times[stage];
  }
  pillow_images_ += slot.header().pillow_images;
  ++batches_;
  samples_ += slot.samples().size();
  std::string_view last_cause;
  uint64_t digest = 0;
  uint64_t position = first.position;
  const uint64_t valid_end = position + slot.samples().size() - padding;
  for (const SampleRecord& sample : slot.samples()) {
    if (sample.decode_path) ++decode_paths_[static_cast<size_t>(*sample.decode_path)];
    if (sample.replaced) count_replacement(last_cause = slot.text(sample.outcome.message));
    // A sum, so that neither the batch size nor the world size shows in it.
    if (digests_ && position < valid_end && sample.digest != 0) {
      digest += Hash().add(sample.digest).add(first.epoch).add(position).value();
    }
    ++position;
  }
  const double allowed = max_error_rate_ * std::max<double>(samples_, kMinSamplesForRate);
  if (!last_cause.empty() && static_cast<double>(replaced_) > allowed) {
    fail(ErrorKind::data,
         "{} of {} samples were bad, which is past max_error_rate={}; the last: {}", replaced_,
         samples_, decimal(max_error_rate_), last_cause);
  }
  digest_ += digest;
}

void Statistics::count_replacement(std::string_view cause) {
  if (++replaced_ > kLoggedReplacements) return log::info("replaced {}", cause);
  log::warning("replaced {}", cause);
  if (replaced_ == kLoggedReplacements) log::warning("LOADERD_LOG=info shows further replacements");
}

std::string Statistics::limit() const {
  if (batches_ == 0) return "Nothing has been delivered yet.";
  // The first batch pays for starting, which says nothing about the rest.
  const Spent start = batches_ > 1 ? at_first_batch_ : Spent{};
  const double waited = seconds(spent_.waiting - start.waiting);
  const double waiting = std::min(1.0, waited / seconds(spent_.in_passes - start.in_passes));
  const std::string waits = formatted("waits for data {:.0f}% of the time", 100 * waiting);
  if (waiting < kNegligibleWait) return formatted("The trainer limits the speed: it {}.", waits);
  const double worked = 1e-9 * std::accumulate(stage_times_.begin(), stage_times_.end(), 1.0);
  if (worked < waited / 2) {
    return formatted(
        "Starting workers and handing over batches limits the speed: the workers are mostly idle, "
        "yet the trainer {}.",
        waits);
  }
  const auto* longest = std::max_element(stage_times_.begin(), stage_times_.end());
  const char* cause = kStageCauses[longest - stage_times_.begin()];
  return formatted("{} limits the speed: it takes {:.0f}% of the loading time, and the trainer {}.",
                   in_python_ ? "The dataset's Python code" : cause,
                   100 * seconds(std::chrono::nanoseconds(*longest)) / worked, waits);
}

void Statistics::describe(Report& stats) const {
  Report stages;
  for (size_t stage = 0; stage < kStageNames.size(); ++stage) {
    stages.set(kStageNames[stage], seconds(std::chrono::nanoseconds(stage_times_[stage])));
  }
  Report paths;
  for (size_t path = 0; path < kDecodePathNames.size(); ++path) {
    paths.set(kDecodePathNames[path], decode_paths_[path]);
  }
  stats.set("batches", batches_)
      .set("samples", samples_)
      .set("replaced", replaced_)
      .set("stage_seconds", stages)
      .set("wait_seconds", seconds(spent_.waiting))
      .set("decode_paths", paths)
      .set("pillow_images", pillow_images_)
      .set("limit", limit());
}

}  // namespace loaderd
