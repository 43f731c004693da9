#pragma once

#include <cstdint>
#include <optional>

// What the environment says about this process's place in a job.
namespace loaderd {

struct Launcher {
  const char* name;
  uint64_t rank;
  uint64_t world_size;
  uint64_t local_ranks;  // on this machine
};

std::optional<Launcher> find_launcher();

// The cores that this process may use, shared among the ranks on its machine.
uint32_t default_worker_count();

}  // namespace loaderd
