#pragma once

#include <optional>
#include <string>

#include "loader/sources/shards/format.hpp"
#include "loader/sources/shards/shared_work.hpp"
#include "loader/storage/cache.hpp"

namespace loaderd::shards {

// The file in which a shard's records can be read by position: the shard itself, or its copy in the
// cache if it is a gzip or zlib stream. Absent if another process is making that copy.
std::optional<std::string> unpacked_path(const std::string& path, const Format& format,
                                         const Cache& cache, const Attempt& attempt);

}  // namespace loaderd::shards
