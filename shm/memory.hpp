#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace loaderd::shm {

// The cgroup v2 folders that limit this process, innermost first.
std::vector<std::string> cgroup_folders();

// The bytes that this process can still take, within the machine and its cgroups.
size_t available_memory();

}  // namespace loaderd::shm
