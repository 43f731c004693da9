#include "loader/sources/shards/shard_reader.hpp"

namespace loaderd::shards {

// The stamp is taken after the read, so that it also shows a write during it.
void ShardReader::read(OpenFiles& files, const std::function<void(const Object&)>& action) const {
  const Object& file = open(files);
  for (;;) {
    const uint64_t expected = fitting_stamp_;
    try {
      action(file);
      if (file.stamp() == expected) return;
    } catch (const Error&) {
      if (file.stamp() == expected) throw;
    }
    try {
      require_same_records(file);
    } catch (const Error&) {
      files.close(address_);  // the right file may yet be put in its place
      throw;
    }
  }
}

// It could be opened once, so its samples are not at fault.
const Object& ShardReader::open(OpenFiles& files) const try {
  return files.open(address_);
} catch (const Error& error) {
  if (error.kind() != ErrorKind::data) throw;
  fail(ErrorKind::storage, "{}; put {} back, or open the dataset again", error.what(),
       shard_.data_path);
}

void ShardReader::require_same_records(const Object& file) const {
  if (const uint64_t stamp = file.settled_stamp(); stamp != refused_stamp_) {
    try {
      std::atomic<float> unshown = 0;
      if (const auto scan = Scan::load_or_make(file, format_, Cache(), {0, true, unshown})) {
        const RecordTable::Summary found = RecordTable(scan->header().table).summary;
        if (found.identity == shard_.table.summary.identity)
          return fitting_stamp_.store(found.stamp);
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::data) throw;
    }
    refused_stamp_ = stamp;
  }
  fail(ErrorKind::storage,
       "{} has changed since the dataset was opened; put it back, or open the dataset again",
       shard_.path == shard_.data_path ? "the file" : "its copy in the cache");
}

}  // namespace loaderd::shards
