#include <poll.h>
#include <unistd.h>

#include "loader/base/log.hpp"
#include "workers/processes/pool.hpp"
#include "workers/processes/process.hpp"
#include "workers/protocol/control.hpp"
#include "workers/protocol/stall_watch.hpp"

namespace loaderd {
namespace {

constexpr int kStopMs = 1000;
// On top of the timeout, which may be too short for a busy machine to schedule the coordinator.
constexpr double kCoordinatorGraceSeconds = 1;

shm::Segment create_control_segment(uint32_t worker_count) {
  shm::Segment segment = shm::Segment::create("loaderd-control");
  segment.reserve(0, Control::bytes(worker_count));
  return segment;
}

Control& lay_out_control(void* memory, const ProcessPoolOptions& options) {
  auto* control = new (memory) Control{options.worker_count, options.timeout_seconds};
  for (WorkerChannel& channel : control->channels()) new (&channel) WorkerChannel;
  return *control;
}

class ProcessPool final : public Pool {
 public:
  ProcessPool(std::span<Slot> slots, const ProcessPoolOptions& options)
      : segment_(create_control_segment(options.worker_count)),
        mapping_(segment_, segment_.size()),
        control_(lay_out_control(mapping_.data(), options)),
        reaps_(!options.launcher_reaps),
        coordinator_(launch(slots, options)) {}

  ~ProcessPool() override {
    control_.stopping = true;
    coordinator_bell_.ring();
    if (!coordinator_.wait_for_exit(kStopMs)) {
      coordinator_.kill();
      coordinator_.wait_for_exit(kStopMs);
    }
    if (reaps_) coordinator_.reap();
  }

  void submit(const Job& job) override {
    if (!control_.jobs.push(job)) fail(ErrorKind::internal, "the ring of jobs is full");
    coordinator_bell_.ring();
  }

  std::optional<Completion> take_completion() override { return control_.completions.pop(); }

  bool wait(int timeout_ms) override {
    std::array<pollfd, 2> watched{
        {{bell_.descriptor(), POLLIN, 0}, {coordinator_.descriptor(), POLLIN, 0}}};
    if (coordinator_.descriptor() < 0) return false;
    const bool timed = control_.timeout_seconds > 0;
    if (timed && (timeout_ms < 0 || timeout_ms > StallWatch::kCheckMs)) {
      timeout_ms = StallWatch::kCheckMs;
    }
    const auto before = std::chrono::steady_clock::now();
    poll(watched.data(), watched.size(), timeout_ms);
    bell_.silence();
    if (watched[1].revents != 0) return false;
    return !timed || !kill_if_stalled(std::chrono::steady_clock::now() - before);
  }

  std::string failure() const override {
    if (control_.last_words[0] != '\0') return control_.last_words.data();
    const int exit_code = reaps_ ? coordinator_.reap().exit_code : 0;
    if (exit_code == kWrongVersionExitCode) {
      return "loaderd-coordinator is not of the version that this process has loaded; if loaderd "
             "was upgraded meanwhile, start the program again";
    }
    return exit_code == 0 ? "" : formatted("it exited with code {}; see stderr", exit_code);
  }

  uint64_t worker_deaths() const override { return control_.worker_deaths; }

  std::vector<pid_t> processes() const override {
    std::vector<pid_t> pids{coordinator_.pid()};
    for (const WorkerChannel& channel : control_.channels()) {
      if (const pid_t pid = channel.pid; pid != 0) pids.push_back(pid);
    }
    return pids;
  }

 private:
  // The coordinator times the workers, so only the trainer can time the coordinator.
  bool kill_if_stalled(StallWatch::Seconds slept) {
    const uint64_t ticks = control_.coordinator_ticks;
    const double stalled = ticks == 0 ? 0 : stall_.observe(ticks, slept);
    if (stalled <= control_.timeout_seconds + kCoordinatorGraceSeconds) return false;
    log::warning("the coordinator process has not answered for {:.0f} seconds; ending it", stalled);
    coordinator_.kill();
    return true;
  }

  pid_t launch(std::span<Slot> slots, const ProcessPoolOptions& options) const {
    // PR_SET_PDEATHSIG would fire when the launching thread ends, so the coordinator polls this.
    const Process trainer(getpid());
    std::vector<int> descriptors(kFirstSlotDescriptor);
    descriptors[kControlDescriptor] = segment_.descriptor();
    descriptors[kTrainerProcessDescriptor] = trainer.descriptor();
    descriptors[kCoordinatorBellDescriptor] = coordinator_bell_.descriptor();
    descriptors[kTrainerBellDescriptor] = bell_.descriptor();
    for (const Slot& slot : slots) descriptors.push_back(slot.descriptor());
    return options.launch(descriptors);
  }

  shm::Segment segment_;
  shm::Mapping mapping_;
  Control& control_;
  shm::Bell bell_;
  shm::Bell coordinator_bell_;
  bool reaps_;
  Process coordinator_;
  StallWatch stall_;
};

}  // namespace

std::unique_ptr<Pool> make_process_pool(std::span<Slot> slots, const ProcessPoolOptions& options) {
  return std::make_unique<ProcessPool>(slots, options);
}

}  // namespace loaderd
