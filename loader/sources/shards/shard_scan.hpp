#pragma once

#include <optional>

#include "loader/sources/shards/finding.hpp"
#include "loader/sources/shards/format.hpp"
#include "loader/sources/shards/shared_work.hpp"

namespace loaderd::shards {

// One shard's Contents as flat bytes, the same in the cache and in memory.
class Scan {
 public:
  // The part that only the trainer needs, to join the shards into a dataset.
  struct Header {
    uint64_t count;
    uint64_t fault_count;
    bool has_text;
    std::span<const int64_t> labels;
    std::string_view notice;
    std::string_view first_fault;
    Bytes table;  // of a RecordTable
  };

  // Absent if another process is scanning the shard.
  static std::optional<Scan> load_or_make(const Object& shard, const Format& format,
                                          const Cache& cache, const Attempt& attempt);

  Header header() const;
  // Why it could not be kept for the next run, or nothing.
  const std::string& cache_failure() const { return finding_.cache_failure; }

 private:
  Finding finding_;
};

// The part that workers need.
struct RecordTable {
  struct Summary {
    uint64_t stamp;     // of the file that was scanned
    uint64_t identity;  // of all that the scan found, which outlasts a touch or a faithful copy
    uint64_t label_array_length;
    uint64_t fingerprint;  // of the records' sizes, names and labels
    uint64_t has_text;
  };

  explicit RecordTable(Bytes bytes) : RecordTable(IndexReader(bytes)) {}
  std::span<const ByteRange> other_parts_of(uint64_t record) const;
  // Empty if the record has none.
  std::string_view fault(uint64_t record) const;

  Summary summary;
  std::span<const ByteRange> records;
  std::span<const ByteRange> other_parts;
  StringTable names;
  std::span<const uint64_t> faulty;
  StringTable faults;

 private:
  explicit RecordTable(IndexReader index);
};

}  // namespace loaderd::shards
