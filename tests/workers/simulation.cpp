#include "tests/workers/simulation.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "workers/protocol/control.hpp"

namespace loaderd::testing {
namespace {

constexpr uint32_t kRingCapacity = 8;
constexpr int kMaxSteps = 100'000;

class Simulation {
 public:
  Simulation(Scenario scenario, Coverage& coverage)
      : scenario_(std::move(scenario)),
        coverage_(coverage),
        scheduler_(scenario_.worker_count),
        workers_(scenario_.worker_count),
        slots_(scenario_.slot_count) {}

  void run(const Choose& choose, size_t fault_odds) {
    for (int step = 0; step < kMaxSteps; ++step) {
      std::vector<std::function<void()>> moves = ordinary_moves();
      if (moves.empty()) break;
      if (choose(fault_odds) == 0) add_faults(moves);
      moves[choose(moves.size())]();
    }
    REQUIRE(completed_ == scenario_.jobs.size());
  }

 private:
  struct Worker {
    std::unique_ptr<WorkerChannel> channel = std::make_unique<WorkerChannel>();
    std::optional<uint32_t> asleep_on;  // a ticket
    std::optional<Task> task;
    uint32_t steps_done = 0;  // of the task
    int queued = 0;
    int unread_reports = 0;
    std::optional<Death> death;
  };
  struct OpenJob {
    size_t number;
    Job job;
    std::vector<bool> made;
    std::vector<int> deaths;
    bool finished = false;
    bool stalled = false;
  };

  std::vector<std::function<void()>> ordinary_moves() {
    std::vector<std::function<void()>> moves;
    if (trainer_rung_) moves.emplace_back([this] { step_trainer(); });
    if (coordinator_rung_) moves.emplace_back([this] { step_coordinator(); });
    for (Worker& worker : workers_) {
      if (worker.death || worker.asleep_on == worker.channel->signal.ticket()) continue;
      if (!worker.task && worker.queued == 0) {
        worker.asleep_on = worker.channel->signal.ticket();
      } else {
        moves.emplace_back([this, &worker] { step_worker(worker); });
      }
    }
    return moves;
  }

  void add_faults(std::vector<std::function<void()>>& moves) {
    for (Worker& worker : workers_) {
      if (worker.death) continue;
      if (scenario_.kills > 0) {
        moves.emplace_back([this, &worker] {
          --scenario_.kills;
          die(worker, {});
        });
      }
      if (scenario_.stalls > 0 && worker.task) {
        moves.emplace_back([this, &worker] {
          --scenario_.stalls;
          slots_[worker.task->slot]->stalled = true;
          die(worker, {.timed_out = true});
        });
      }
    }
  }

  void step_trainer() {
    trainer_rung_ = false;
    while (const auto completion = completions_.pop()) take(*completion);
    for (uint32_t slot = 0; slot < slots_.size() && submitted_ < scenario_.jobs.size(); ++slot) {
      if (slots_[slot]) continue;
      Job job = scenario_.jobs[submitted_];
      job.slot = slot;
      slots_[slot] = {submitted_++, job, std::vector<bool>(job.sample_count),
                      std::vector<int>(job.sample_count)};
      REQUIRE(jobs_.push(job));
      coordinator_rung_ = true;
    }
  }

  void take(const Completion& completion) {
    REQUIRE(slots_[completion.slot].has_value());
    const OpenJob& open = *slots_[completion.slot];
    for (const Worker& worker : workers_) {
      REQUIRE(!(worker.task && worker.task->slot == completion.slot));
    }
    if (!completion.given_up) {
      REQUIRE(std::ranges::count(open.made, false) == 0);
      REQUIRE(open.finished == open.job.has_finish);
      REQUIRE(!open.stalled);
    } else if (completion.cause.timed_out) {
      REQUIRE(open.stalled);
      ++coverage_[kGaveUpOnStall];
    } else {
      REQUIRE(open.deaths.at(completion.cause.sample) >= Scheduler::kDeathsPerSample);
      ++coverage_[kGaveUpOnDeaths];
    }
    slots_[completion.slot].reset();
    ++completed_;
  }

  void step_coordinator() {
    coordinator_rung_ = false;
    for (uint32_t number = 0; number < workers_.size(); ++number) {
      Worker& worker = workers_[number];
      while (worker.channel->done.pop()) scheduler_.task_done(number);
      worker.unread_reports = 0;
      if (!worker.death) continue;
      worker.death->sample = worker.channel->current.sample();
      scheduler_.worker_died(number, *worker.death);
      worker = {};
    }
    while (const auto job = jobs_.pop()) scheduler_.submit(*job);
    while (const auto assignment = scheduler_.assign()) {
      Worker& worker = workers_[assignment->worker];
      REQUIRE(worker.channel->tasks.push(assignment->task));
      ++worker.queued;
      worker.channel->signal.notify();
    }
    while (const auto completion = scheduler_.take_completion()) {
      REQUIRE(completions_.push(*completion));
      trainer_rung_ = true;
    }
  }

  // A task takes a step for each sample, or one if it is the finish, and then one to report it.
  void step_worker(Worker& worker) {
    if (!worker.task) begin_task(worker);
    const Task task = *worker.task;
    OpenJob& open = *slots_[task.slot];
    const int32_t last = worker.channel->current.sample();
    if (last != kNoSample) open.made[last] = true;
    worker.channel->current.enter(kNoSample);
    const uint32_t step = worker.steps_done++;
    if (task.is_finish && step == 0) {
      REQUIRE(std::ranges::count(open.made, false) == 0);
      open.finished = true;
    } else if (!task.is_finish && step < task.count) {
      const auto sample = static_cast<int32_t>(task.first + step);
      worker.channel->current.enter(sample);
      if (open.number == 0 && sample == scenario_.poison) die(worker, {});
    } else if (last == kNoSample) {
      REQUIRE(worker.channel->done.push(task));
      ++worker.unread_reports;
      worker.task.reset();
      coordinator_rung_ = true;
    }
  }

  void begin_task(Worker& worker) {
    const std::optional<Task> task = worker.channel->tasks.pop();
    REQUIRE((task && slots_[task->slot]));
    for (const Worker& other : workers_) REQUIRE(other.task != task);
    const OpenJob& open = *slots_[task->slot];
    if (open.job.worker != kAnyWorker) {
      REQUIRE(&worker == &worker_of(open.job, task->first));
      require_earlier_bound_jobs_made(open, worker);
    }
    worker.task = task;
    worker.steps_done = 0;
    --worker.queued;
  }

  const Worker& worker_of(const Job& job, uint32_t sample) const {
    return workers_[(job.worker + sample / job.run_length) % workers_.size()];
  }

  void require_earlier_bound_jobs_made(const OpenJob& later, const Worker& worker) const {
    for (const auto& open : slots_) {
      if (!open || open->job.worker == kAnyWorker || open->number >= later.number) continue;
      const bool doomed = open->stalled || std::ranges::any_of(open->deaths, [](int deaths) {
                            return deaths >= Scheduler::kDeathsPerSample;
                          });
      if (doomed) continue;
      for (uint32_t sample = 0; sample < open->made.size(); ++sample) {
        REQUIRE((open->made[sample] || &worker_of(open->job, sample) != &worker));
      }
      if (&worker_of(open->job, 0) == &worker) REQUIRE(open->finished == open->job.has_finish);
    }
  }

  void die(Worker& worker, const Death& death) {
    const int32_t sample = worker.channel->current.sample();
    if (sample != kNoSample) {
      ++slots_[worker.task->slot]->deaths[sample];
      slots_[worker.task->slot]->made[sample] = false;
    }
    coverage_[kDiedIdle] += !worker.task && worker.queued == 0;
    coverage_[kDiedInSample] += sample != kNoSample;
    coverage_[kDiedBeforeReport] += worker.task && sample == kNoSample;
    coverage_[kDiedWithUnreadReport] += worker.unread_reports > 0;
    coverage_[kDiedWithTwoTasks] += worker.task && worker.queued > 0;
    coverage_[kDiedInFinish] += worker.task && worker.task->is_finish;
    worker.death = death;
    worker.task.reset();
    coordinator_rung_ = true;
  }

  shm::Ring<Job, kRingCapacity> jobs_;
  shm::Ring<Completion, kRingCapacity> completions_;
  Scenario scenario_;
  Coverage& coverage_;
  Scheduler scheduler_;
  std::vector<Worker> workers_;
  std::vector<std::optional<OpenJob>> slots_;
  size_t submitted_ = 0;
  size_t completed_ = 0;
  bool trainer_rung_ = true;
  bool coordinator_rung_ = false;
};

}  // namespace

void simulate(const Scenario& scenario, const Choose& choose, size_t fault_odds,
              Coverage& coverage) {
  Simulation(scenario, coverage).run(choose, fault_odds);
}

}  // namespace loaderd::testing
