#include "workers/processes/coordinator.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>

#include "loader/base/decimal.hpp"
#include "shm/inheritance.hpp"
#include "workers/processes/process.hpp"
#include "workers/processes/worker.hpp"
#include "workers/protocol/stall_watch.hpp"

namespace loaderd {
namespace {

using Clock = std::chrono::steady_clock;

// How long an idle worker gets to flush its output and exit, and a killed one to be gone.
constexpr int kExitMs = 500;
// A killed worker with much memory to free may take a while.
constexpr double kUnkillableSeconds = 5;

shm::Descriptor adopt(int number) {
  fcntl(number, F_SETFD, FD_CLOEXEC);
  return {number, "take over a descriptor"};
}

// Carries out the Scheduler's decisions, and tells it what the processes do.
class Coordinator {
 public:
  Coordinator(Control& control, std::span<const int> descriptors, Producer& producer)
      : control_(control),
        producer_(producer),
        trainer_(adopt(descriptors[kTrainerProcessDescriptor])),
        bell_(adopt(descriptors[kCoordinatorBellDescriptor])),
        trainer_bell_(adopt(descriptors[kTrainerBellDescriptor])),
        scheduler_(control.worker_count),
        workers_(control.worker_count) {
    for (const int number : descriptors.subspan(kFirstSlotDescriptor)) {
      slots_.emplace_back(shm::Segment(adopt(number)));
    }
  }

  void run() {
    hand_out_tasks();
    for (uint32_t worker = 0; worker < workers_.size(); ++worker) start(worker);
    while (sleep() && !control_.stopping) {
      for (uint32_t worker = 0; worker < workers_.size(); ++worker) look_after(worker);
      hand_out_tasks();
      while (const auto completion = scheduler_.take_completion()) {
        if (!control_.completions.push(*completion)) fail(ErrorKind::internal, "a ring is full");
        trainer_bell_.ring();
      }
    }
    stop_workers();
  }

 private:
  struct Worker {
    std::optional<Process> process;
    bool exited = false;
    StallWatch stall;
    std::optional<Death> sentence;  // set once it has been killed for stalling
  };

  // A replacement is forked only when there is work for it, so one that cannot start does not spin.
  void hand_out_tasks() {
    while (const auto job = control_.jobs.pop()) scheduler_.submit(*job);
    while (const auto assignment = scheduler_.assign()) {
      WorkerChannel& channel = control_.channels()[assignment->worker];
      if (!channel.tasks.push(assignment->task)) fail(ErrorKind::internal, "a ring is full");
      channel.signal.notify();
      start(assignment->worker);
    }
  }

  void start(uint32_t worker) {
    if (workers_[worker].process) return;
    ++control_.coordinator_ticks;
    const pid_t coordinator = getpid();
    const pid_t pid = producer_.fork_worker();
    if (pid < 0) shm::throw_errno("fork a worker");
    if (pid == 0) become_worker(worker, coordinator);
    workers_[worker].process.emplace(pid);
    control_.channels()[worker].pid = pid;
  }

  [[noreturn]] void become_worker(uint32_t worker, pid_t coordinator) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != coordinator) _exit(EXIT_FAILURE);
    prctl(PR_SET_NAME, "loaderd-worker");
    workers_.clear();
    try {
      serve_tasks(control_, worker, slots_, bell_, producer_);
    } catch (...) {
      std::fprintf(stderr, "loaderd: worker %u: %s\n", worker, current_error().what());
      _exit(EXIT_FAILURE);
    }
    _exit(EXIT_SUCCESS);
  }

  // False if the trainer has died.
  bool sleep() {
    std::vector<pollfd> watched{{trainer_.number(), POLLIN, 0}, {bell_.descriptor(), POLLIN, 0}};
    bool any_busy = false;
    for (uint32_t worker = 0; worker < workers_.size(); ++worker) {
      const auto& process = workers_[worker].process;
      watched.push_back({process ? process->descriptor() : -1, POLLIN, 0});
      any_busy |= scheduler_.busy(worker);
    }
    const auto before = Clock::now();
    poll(watched.data(), watched.size(),
         any_busy && control_.timeout_seconds > 0 ? StallWatch::kCheckMs : -1);
    bell_.silence();
    slept_ = Clock::now() - before;
    ++control_.coordinator_ticks;
    for (size_t worker = 0; worker < workers_.size(); ++worker) {
      workers_[worker].exited = watched[2 + worker].revents != 0;
    }
    return watched[0].revents == 0;
  }

  void look_after(uint32_t number) {
    Worker& worker = workers_[number];
    WorkerChannel& channel = control_.channels()[number];
    // A worker killed for stalling keeps the task that it stalled on, whatever it reports now.
    while (!worker.sentence && channel.done.pop()) scheduler_.task_done(number);
    if (worker.exited) return bury(number);

    if (worker.sentence) {
      await_exit(worker);
    } else if (!scheduler_.busy(number) || control_.timeout_seconds == 0) {
      worker.stall = {};
    } else if (worker.stall.observe(channel.current.ticks(), slept_) > control_.timeout_seconds) {
      worker.sentence = Death{.sample = channel.current.sample(), .timed_out = true};
      worker.process->kill();
      worker.stall = {};
    }
  }

  // Its pending system call may still write to its slot, so the whole pool has to be given up.
  void await_exit(Worker& worker) const {
    if (worker.stall.observe(0, slept_) <= kUnkillableSeconds) return;
    fail(ErrorKind::resource,
         "the worker with pid {} outlasted timeout={} seconds and cannot be killed; it is stuck in "
         "the kernel, as on storage that has stopped answering",
         worker.process->pid(), decimal(control_.timeout_seconds));
  }

  void bury(uint32_t number) {
    WorkerChannel& channel = control_.channels()[number];
    Death death = workers_[number].process->reap();
    death.sample = channel.current.sample();
    scheduler_.worker_died(number, workers_[number].sentence.value_or(death));
    ++control_.worker_deaths;
    workers_[number] = {};
    new (&channel) WorkerChannel;
  }

  void stop_workers() {
    control_.stopping = true;
    for (uint32_t worker = 0; worker < workers_.size(); ++worker) {
      WorkerChannel& channel = control_.channels()[worker];
      while (channel.done.pop()) scheduler_.task_done(worker);
      channel.signal.notify();
      if (scheduler_.busy(worker)) workers_[worker].process->kill();
    }
    const auto deadline = Clock::now() + std::chrono::milliseconds(kExitMs);
    for (const Worker& worker : workers_) {
      if (!worker.process) continue;
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
      if (!worker.process->wait_for_exit(std::max(0, static_cast<int>(left.count())))) {
        worker.process->kill();
        worker.process->wait_for_exit(kExitMs);
      }
      worker.process->reap();
    }
  }

  Control& control_;
  Producer& producer_;
  shm::Descriptor trainer_;
  shm::Bell bell_;
  shm::Bell trainer_bell_;
  std::vector<Slot> slots_;
  Scheduler scheduler_;
  std::vector<Worker> workers_;
  StallWatch::Seconds slept_{};
};

}  // namespace

void run_coordinator(std::span<const int> descriptors,
                     const std::function<std::shared_ptr<Producer>()>& make_producer) {
  leave_signals_to_trainer();
  std::signal(SIGCHLD, SIG_DFL);
  prctl(PR_SET_NAME, "loaderd-coord");
  std::optional<shm::Mapping> mapping;
  try {
    shm::drop_inherited(descriptors);
    const shm::Segment segment(adopt(descriptors[kControlDescriptor]));
    mapping.emplace(segment, segment.size());
    Coordinator(*reinterpret_cast<Control*>(mapping->data()), descriptors, *make_producer()).run();
  } catch (...) {
    const Error error = current_error();
    if (mapping) {
      auto& words = reinterpret_cast<Control*>(mapping->data())->last_words;
      std::snprintf(words.data(), words.size(), "%s", error.what());
    } else {
      std::fprintf(stderr, "loaderd: coordinator: %s\n", error.what());
    }
    _exit(EXIT_FAILURE);
  }
  // A forked coordinator must not run the trainer's exit handlers.
  _exit(EXIT_SUCCESS);
}

}  // namespace loaderd
