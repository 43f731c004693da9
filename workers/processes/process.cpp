#include "workers/processes/process.hpp"

#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>

namespace loaderd {
namespace {

constexpr std::array kTrainerSignals{SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2};

sigset_t trainer_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : kTrainerSignals) sigaddset(&signals, signal);
  return signals;
}

}  // namespace

Process::Process(pid_t pid) : pid_(pid) {
  const int number = static_cast<int>(syscall(SYS_pidfd_open, pid, 0));
  if (number >= 0 || errno != ESRCH) {
    descriptor_ = shm::Descriptor(number, "open a pidfd (Linux 5.4 or later has them)");
  }
}

bool Process::wait_for_exit(int timeout_ms) const {
  using std::chrono::steady_clock;
  const auto deadline = steady_clock::now() + std::chrono::milliseconds(timeout_ms);
  while (descriptor() >= 0 && !descriptor_.wait_readable(timeout_ms)) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now());
    timeout_ms = static_cast<int>(left.count());
    if (timeout_ms <= 0) return false;
  }
  return true;
}

void Process::kill() const { syscall(SYS_pidfd_send_signal, descriptor(), SIGKILL, nullptr, 0); }

Death Process::reap() const {
  siginfo_t info{};
  waitid(P_PIDFD, descriptor(), &info, WEXITED | WNOHANG);
  return info.si_code == CLD_EXITED ? Death{.exit_code = info.si_status}
                                    : Death{.signal = info.si_status};
}

pid_t spawn(std::vector<std::string> arguments, std::span<const int> descriptors) {
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // Duplicating a descriptor onto itself clears its close-on-exec flag.
  for (const int number : descriptors) posix_spawn_file_actions_adddup2(&actions, number, number);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const sigset_t held_until_handled = trainer_signals();
  posix_spawnattr_setsigmask(&attributes, &held_until_handled);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  pid_t pid = 0;
  const int error = posix_spawn(&pid, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) shm::throw_errno("start " + arguments[0]);
  return pid;
}

void leave_signals_to_trainer() {
  // A handler and not SIG_IGN, which programs started by a dataset would inherit.
  struct sigaction action{};
  action.sa_handler = [](int) {};
  action.sa_flags = SA_RESTART;
  for (const int signal : kTrainerSignals) sigaction(signal, &action, nullptr);
  const sigset_t signals = trainer_signals();
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

void close_descriptors_except(std::vector<int> kept) {
  std::sort(kept.begin(), kept.end());
  int first = STDERR_FILENO + 1;
  for (const int number : kept) {
    if (number > first) close_range(first, number - 1, 0);
    first = std::max(first, number + 1);
  }
  close_range(first, ~0U, 0);
}

}  // namespace loaderd
