#include "scratch_folder.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "terminal.hpp"

namespace loaderd::cli {
namespace {

[[noreturn]] void run_janitor(int lifeline, const std::filesystem::path& folder) {
  setsid();  // out of reach of what is sent to the whole job
  char nothing = 0;
  while (read(lifeline, &nothing, 1) < 0 && errno == EINTR) continue;
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  _exit(0);
}

// No signal may end the process between making the folder and starting its janitor. The janitor
// inherits the mask and keeps it.
class SignalsHeld {
 public:
  SignalsHeld() {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before_);
  }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { sigprocmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

ScratchFolder::ScratchFolder() {
  const SignalsHeld held;
  std::string name = std::filesystem::temp_directory_path() / "loaderd-XXXXXX";
  int ends[2] = {-1, -1};
  if (pipe2(ends, O_CLOEXEC) != 0 || mkdtemp(name.data()) == nullptr) {
    fail("cannot make the folder {}: {}", name, std::strerror(errno));
  }
  path_ = name;
  janitor_ = fork();
  if (janitor_ < 0) {
    const int error = errno;
    std::filesystem::remove(path_);
    fail("cannot start a process: {}", std::strerror(error));
  }
  close(ends[janitor_ == 0 ? 1 : 0]);
  if (janitor_ == 0) run_janitor(ends[0], path_);
  lifeline_ = ends[1];
}

ScratchFolder::~ScratchFolder() {
  close(lifeline_);
  waitpid(janitor_, nullptr, 0);
}

}  // namespace loaderd::cli
