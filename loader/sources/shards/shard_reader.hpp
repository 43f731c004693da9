#pragma once

#include <atomic>
#include <functional>

#include "loader/sources/shards/shard_index.hpp"
#include "loader/storage/open_files.hpp"

namespace loaderd::shards {

// Reads from a shard only while the index that was made of it still fits.
class ShardReader {
 public:
  ShardReader(const Shard& shard, const Format& format)
      : shard_(shard),
        address_(shard.data_path),
        format_(format),
        fitting_stamp_(shard.table.summary.stamp) {}

  const Object& open(OpenFiles& files) const;
  // Calls `action`, perhaps twice. Throws a storage Error if the file has changed or is gone.
  void read(OpenFiles& files, const std::function<void(const Object&)>& action) const;

 private:
  void require_same_records(const Object& file) const;

  const Shard& shard_;
  std::string address_;
  const Format& format_;
  // The last verdicts, since each takes a scan.
  mutable std::atomic<uint64_t> fitting_stamp_;
  mutable std::atomic<uint64_t> refused_stamp_ = 0;
};

}  // namespace loaderd::shards
