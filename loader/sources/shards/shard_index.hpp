#pragma once

#include "loader/sources/shards/shard_scan.hpp"

namespace loaderd::shards {

struct Shard {
  std::string_view path;
  std::string_view data_path;  // the same, or that of the unpacked copy
  RecordTable table;

  // What to call a record in a message.
  std::string name(uint64_t record) const;
};

// Reads what `build_shard_index` wrote.
struct ShardIndex {
  explicit ShardIndex(IndexReader& index);

  std::span<const uint64_t> ends;  // the samples up to and including each shard's
  std::span<const int64_t> labels;
  std::vector<Shard> shards;  // none is empty
};

// Scans the shards that the cache does not know as they now are. Reads `paths` and `allow_empty`.
void build_shard_index(const Value& arguments, const Format& format, IndexWriter& index);

}  // namespace loaderd::shards
