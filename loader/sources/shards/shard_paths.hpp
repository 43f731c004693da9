#pragma once

#include <string>
#include <vector>

#include "loader/base/value.hpp"

namespace loaderd::shards {

inline constexpr size_t kMaxShards = 1 << 20;

// The absolute paths that `paths` names, in its order. Each text in it is a path, or a pattern with
// a shell's braces and wildcards, or several of those with "::" between them.
std::vector<std::string> expand_paths(const Value& paths);

}  // namespace loaderd::shards
