#include "workers/protocol/scheduler.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace loaderd {

void Scheduler::submit(const Job& job) {
  OpenJob& open = jobs_[job.slot] = {.job = job, .number = submitted_++, .completion = {job.slot}};
  uint32_t first = 0;
  do {
    const uint32_t count = std::min(job.run_length, job.sample_count - first);
    waiting_.push_back({job.slot, first, count});
    ++open.open_tasks;
    first += count;
  } while (first < job.sample_count);
}

std::optional<Scheduler::Assignment> Scheduler::assign() {
  // Idle workers first, so that all of them build the first batch.
  for (uint32_t load = 0; load < kTasksPerWorker && !waiting_.empty(); ++load) {
    for (uint32_t worker = 0; worker < held_.size(); ++worker) {
      if (held_[worker].size() != load) continue;
      const auto task = std::find_if(waiting_.begin(), waiting_.end(),
                                     [&](const Task& each) { return may_take(worker, each); });
      if (task == waiting_.end()) continue;
      held_[worker].push_back(*task);
      waiting_.erase(task);
      return Assignment{worker, held_[worker].back()};
    }
  }
  return std::nullopt;
}

bool Scheduler::may_take(uint32_t worker, const Task& task) const {
  if (const OpenJob& open = jobs_.at(task.slot); open.job.worker != kAnyWorker) {
    const uint32_t run = task.first / std::max(1U, open.job.run_length);
    if ((open.job.worker + run) % held_.size() != worker) return false;
    const auto comes_first = [&](const OpenJob& other) {
      return other.job.has_finish && std::cmp_equal(other.job.worker, worker) &&
             other.number < open.number;
    };
    return std::ranges::none_of(jobs_ | std::views::values, comes_first);
  }
  if (!busy(worker)) return true;
  // Whoever ends a job's last run must be free for its finishing task, not deep in a later job.
  const uint32_t held_slot = held_[worker].back().slot;
  return held_slot == task.slot || !jobs_.at(held_slot).job.has_finish;
}

void Scheduler::task_done(uint32_t worker) {
  const uint32_t slot = held_[worker].front().slot;
  held_[worker].pop_front();
  close_task(slot);
}

void Scheduler::worker_died(uint32_t worker, const Death& death) {
  if (!busy(worker)) return;
  const Task suspect = held_[worker].front();
  OpenJob& open = jobs_.at(suspect.slot);
  const int deaths = ++open.deaths[{suspect.is_finish ? UINT32_MAX : suspect.first, death.sample}];
  waiting_.prepend_range(held_[worker]);
  held_[worker].clear();
  if (death.timed_out ||
      deaths >= (death.sample == kNoSample ? kDeathsOutsideSamples : kDeathsPerSample)) {
    give_up(open, death);
  }
}

void Scheduler::give_up(OpenJob& open, const Death& death) {
  const uint32_t slot = open.job.slot;
  if (!open.completion.given_up || death.sample < open.completion.cause.sample) {
    open.completion = {slot, true, death};
  }
  const size_t dropped =
      std::erase_if(waiting_, [&](const Task& task) { return task.slot == slot; });
  for (size_t count = 0; count < dropped; ++count) close_task(slot);
}

void Scheduler::close_task(uint32_t slot) {
  OpenJob& open = jobs_.at(slot);
  if (--open.open_tasks > 0) return;
  if (open.job.has_finish && !open.completion.given_up) {
    open.job.has_finish = false;
    open.open_tasks = 1;
    waiting_.push_front({slot, 0, open.job.sample_count, true});
    return;
  }
  completions_.push_back(open.completion);
  jobs_.erase(slot);
}

std::optional<Completion> Scheduler::take_completion() {
  if (completions_.empty()) return std::nullopt;
  const Completion completion = completions_.front();
  completions_.pop_front();
  return completion;
}

}  // namespace loaderd
