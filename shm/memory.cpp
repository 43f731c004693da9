#include "shm/memory.hpp"

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>

namespace loaderd::shm {
namespace {

// The number after `name` in a file of names and numbers, or the first number with no `name`.
std::optional<size_t> read_number(const std::string& path, const std::string& name = {}) {
  std::ifstream file(path);
  for (std::string word; !name.empty() && file >> word && word != name;) {
  }
  size_t value = 0;
  if (file >> value) return value;
  return std::nullopt;
}

}  // namespace

std::vector<std::string> cgroup_folders() {
  std::vector<std::string> folders;
  std::ifstream file("/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::string path = line.substr(3); path.size() > 1; path.resize(path.rfind('/'))) {
      folders.push_back("/sys/fs/cgroup" + path);
    }
    folders.emplace_back("/sys/fs/cgroup");
  }
  return folders;
}

size_t available_memory() {
  const auto kibibytes = read_number("/proc/meminfo", "MemAvailable:");
  size_t available = kibibytes ? *kibibytes * 1024 : std::numeric_limits<size_t>::max();
  for (const std::string& folder : cgroup_folders()) {
    const auto limit = read_number(folder + "/memory.max");
    if (!limit) continue;
    // The rest of what a cgroup is charged for, such as cached files, can be reclaimed.
    const size_t held = read_number(folder + "/memory.stat", "anon").value_or(0) +
                        read_number(folder + "/memory.stat", "shmem").value_or(0);
    available = std::min(available, *limit - std::min(*limit, held));
  }
  return available;
}

}  // namespace loaderd::shm
