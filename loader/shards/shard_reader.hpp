#pragma once

#include <atomic>
#include <functional>

#include "loader/shards/shard_index.hpp"
#include "loader/sources/open_files.hpp"

namespace loaderd::shards {

// Reads from a shard only while the index that was made of it still fits.
class ShardReader {
 public:
  ShardReader(const Shard& shard, const Format& format)
      : shard_(shard), format_(format), fitting_stamp_(shard.table.summary.stamp) {}

  // Calls `action`, perhaps twice. Throws a storage Error if the file has changed or is gone.
  void read(const OpenFiles& files, const std::function<void(const File&)>& action) const;

 private:
  std::shared_ptr<const File> open(const OpenFiles& files) const;
  void require_same_records(const File& file) const;

  const Shard& shard_;
  const Format& format_;
  // The last verdicts, since each takes a scan.
  mutable std::atomic<uint64_t> fitting_stamp_;
  mutable std::atomic<uint64_t> refused_stamp_ = 0;
};

}  // namespace loaderd::shards
