#include "workers/trainer/rank_environment.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <string_view>

#include "loader/base/error.hpp"
#include "loader/base/log.hpp"
#include "loader/base/value.hpp"
#include "shm/memory.hpp"
#include "workers/protocol/control.hpp"

namespace loaderd {
namespace {

struct Variables {
  const char* launcher;
  const char* rank;
  const char* world_size;
  const char* local_ranks;
};

// Innermost first: torchrun and mpirun are often started by srun.
constexpr std::array<Variables, 5> kLaunchers{{
    {"torchrun", "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"},
    {"Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"MPI", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
    {"Slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE"},
    {"Slurm", "SLURM_PROCID", "SLURM_NTASKS", "SLURM_TASKS_PER_NODE"},
}};

// Slurm writes the tasks on each node as "4(x2),3", so only the leading number is read.
std::optional<uint64_t> read_number(const char* variable) {
  const char* value = std::getenv(variable);
  const std::string_view text = value == nullptr ? "" : value;
  if (text.empty()) return std::nullopt;
  uint64_t number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc{}) {
    fail(ErrorKind::argument, "the environment variable {} is '{}', not a count", variable, text);
  }
  return number;
}

// sbatch gives its script rank 0 of the job's tasks, though it starts only that one.
bool is_batch_script(const Variables& variables, uint64_t rank) {
  const char* environment = std::getenv("ENVIRONMENT");
  return &variables == &kLaunchers.back() && rank == 0 && environment != nullptr &&
         std::string_view(environment) == "BATCH";
}

// TensorFlow numbers the chief first, then the workers. Its other tasks have no rank.
std::optional<RankEnvironment> find_tensorflow_cluster() {
  const char* text = std::getenv("TF_CONFIG");
  if (text == nullptr || *text == 0) return std::nullopt;
  const Value config = Value::parse(text, "TF_CONFIG");
  if (!config.has("cluster") || !config.has("task") || !config["task"].has("type")) {
    return std::nullopt;
  }
  std::vector<std::string> hosts;
  std::optional<uint64_t> rank;
  for (const char* job : {"chief", "worker"}) {
    if (!config["cluster"].has(job)) continue;
    const std::vector<Value> addresses = config["cluster"][job].list();
    if (config["task"]["type"].text() == job) {
      rank = hosts.size() + config["task"]["index"].integer(0, std::ssize(addresses) - 1);
    }
    for (const Value& address : addresses) {
      hosts.push_back(address.text().substr(0, address.text().rfind(':')));
    }
  }
  if (!rank) return std::nullopt;
  const uint64_t local_ranks = std::ranges::count(hosts, hosts[*rank]);
  return RankEnvironment{"TF_CONFIG", *rank, hosts.size(), local_ranks};
}

// The cores' worth of time that the cgroups allow.
uint64_t cgroup_cores() {
  uint64_t cores = UINT64_MAX;
  for (const std::string& folder : shm::cgroup_folders()) {
    uint64_t quota = 0;
    uint64_t period = 0;
    if (std::ifstream(folder + "/cpu.max") >> quota >> period && period > 0) {
      cores = std::min(cores, (quota + period - 1) / period);
    }
  }
  return cores;
}

uint64_t online_cores() { return std::max(1L, sysconf(_SC_NPROCESSORS_ONLN)); }

uint64_t allowed_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : online_cores();
}

}  // namespace

std::optional<RankEnvironment> find_rank_environment() {
  for (const Variables& variables : kLaunchers) {
    const auto world_size = read_number(variables.world_size);
    const auto rank = world_size ? read_number(variables.rank) : std::nullopt;
    if (!rank || is_batch_script(variables, *rank)) continue;
    if (*rank >= *world_size) {
      fail(ErrorKind::argument, "{} is {}, which is not below {}, {}", variables.rank, *rank,
           variables.world_size, *world_size);
    }
    return RankEnvironment{variables.launcher, *rank, *world_size,
                           std::max<uint64_t>(1, read_number(variables.local_ranks).value_or(1))};
  }
  return find_tensorflow_cluster();
}

void refuse_world_without_rank() {
  const Variables& variables = kLaunchers.front();
  if (read_number(variables.world_size).value_or(1) > 1 && !read_number(variables.rank)) {
    fail(ErrorKind::argument,
         "{} is set but {} is not, so every rank would get the same data; give rank and world_size",
         variables.world_size, variables.rank);
  }
}

uint32_t default_worker_count() {
  const uint64_t own = allowed_cores();
  const auto launcher = find_rank_environment();
  const uint64_t ranks = launcher ? launcher->local_ranks : 1;
  // A mask no wider than an even share means that the launcher has already divided the cores.
  const uint64_t share = own * ranks <= online_cores() ? own : own / ranks;
  return std::clamp<uint64_t>(std::min(share, cgroup_cores() / ranks), 1, kMaxWorkers);
}

void warn_of_narrow_affinity(uint32_t worker_count) {
  const uint64_t own = allowed_cores();
  if (worker_count <= own || own >= online_cores()) return;
  log::warning(
      "{} workers must share {} of this machine's {} cores: a launcher, a container or a library "
      "has narrowed this process's CPU affinity",
      worker_count, own, online_cores());
}

}  // namespace loaderd
