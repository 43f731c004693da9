#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
#include <map>
#include <mutex>

#include "gpu/cuda/driver.hpp"

// Whether a GPU is there and will do, for module.cu alone.
namespace loaderd::gpu {

inline constexpr int kMinCapability = 75;

// Returns its name. This starts CUDA in the calling process.
inline std::string probe_here(int id) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    refuse("the NVIDIA driver is too old for CUDA " + std::to_string(CUDART_VERSION / 1000) +
           ", which loaderd was built with");
  }
  check(status, "find a GPU");
  if (id >= count) {
    refuse("there is no cuda:" + std::to_string(id) +
           "; the last visible GPU is cuda:" + std::to_string(count - 1));
  }
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, id), "describe the GPU");
  const std::string name = properties.name;
  if (properties.major * 10 + properties.minor < kMinCapability) {
    refuse(name + " is older than compute capability 7.5, the first that loaderd supports");
  }
  if (properties.memoryPoolsSupported == 0) refuse(name + " lacks memory pools");
  return name;
}

inline std::string probe_in_child(int id) {
  constexpr char kFound = '+';
  constexpr char kRefused = '-';
  // The child may have inherited a lock that another thread held.
  constexpr int kPatienceMs = 30'000;
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) refuse(std::string("could not open a pipe: ") + strerror(errno));
  const pid_t child = fork();
  if (child == 0) {
    std::string answer;
    try {
      answer = kFound + probe_here(id);
    } catch (const std::exception& error) {
      answer = kRefused + std::string(error.what());
    }
    _exit(write(ends[1], answer.data(), answer.size()) < 0);
  }
  close(ends[1]);
  char answer[PIPE_BUF]{};
  pollfd readable{ends[0], POLLIN, 0};
  if (TEMP_FAILURE_RETRY(poll(&readable, 1, kPatienceMs)) > 0) {
    TEMP_FAILURE_RETRY(read(ends[0], answer, sizeof answer - 1));
  } else if (child > 0) {
    kill(child, SIGKILL);
  }
  close(ends[0]);
  if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  if (answer[0] == 0) return probe_here(id);
  if (answer[0] == kRefused) refuse(answer + 1);
  return answer + 1;
}

// Returns the GPU's name, and leaves CUDA unstarted if it is: once it has started in a process, no
// child forked later can use it.
inline std::string probe(const Driver& driver, int id) {
  if (driver.has_started()) return probe_here(id);
  static std::mutex mutex;
  static std::map<int, std::string> names;
  const std::lock_guard lock(mutex);
  if (!names.contains(id)) names.emplace(id, probe_in_child(id));
  return names.at(id);
}

}  // namespace loaderd::gpu
