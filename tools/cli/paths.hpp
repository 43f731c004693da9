#pragma once

#include <filesystem>

#include "json.hpp"

namespace loaderd::cli {

// The dataset that a folder, a list file, a shard or a pattern of shards holds, with no ops.
Json describe_path(const std::filesystem::path& path);

// A dataset from a file in `folder`. Each relative path in it is taken from there or from the
// working directory, whichever has it; if both do, that is an error.
Json anchor_paths(const Json& dataset, const std::filesystem::path& folder);

}  // namespace loaderd::cli
