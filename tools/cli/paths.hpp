#pragma once

#include <filesystem>

#include "json.hpp"

namespace loaderd::cli {

// The dataset that a folder, a list file, a shard or a pattern of shards holds, with no ops.
Json describe_path(const std::filesystem::path& path);

enum class Anchoring { refuse_both, prefer_folder };

// Takes each relative path of a dataset from `folder` or from the working directory, whichever has
// it. `anchoring` says what to do if both have.
Json anchor_paths(const Json& dataset, const std::filesystem::path& folder, Anchoring anchoring);

}  // namespace loaderd::cli
