#pragma once

#include <cstdint>
#include <optional>

// What the environment says about this process's place in a job.
namespace loaderd {

struct RankEnvironment {
  const char* name;
  uint64_t rank;
  uint64_t world_size;
  uint64_t local_ranks;  // on this machine
};

std::optional<RankEnvironment> find_rank_environment();
// Throws an argument Error if the environment has ranks but does not say which one this is, as
// under torch.multiprocessing.spawn.
void refuse_world_without_rank();

// The cores that this process may use, shared among the ranks on its machine.
uint32_t default_worker_count();
// Workers inherit the affinity, so more of them than it has cores bring no more speed.
void warn_of_narrow_affinity(uint32_t worker_count);

}  // namespace loaderd
