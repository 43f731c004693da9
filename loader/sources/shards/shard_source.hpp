#pragma once

#include "loader/sources/shards/format.hpp"
#include "loader/sources/source.hpp"

namespace loaderd::shards {

// The records in an index that `build_shard_index` wrote with a format for the same `wanted`.
std::unique_ptr<Source> open_shard_source(IndexReader& index, std::unique_ptr<Format> format,
                                          std::span<const WantedPart> wanted);

}  // namespace loaderd::shards
