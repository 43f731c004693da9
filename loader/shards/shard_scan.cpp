#include "loader/shards/shard_scan.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "loader/hash.hpp"

namespace loaderd::shards {
namespace {

using std::chrono::nanoseconds;

// No shorter than the step of the kernel's clock for file times.
constexpr std::chrono::milliseconds kFileTimeStep(10);

nanoseconds time_of(timespec time) {
  return std::chrono::seconds(time.tv_sec) + nanoseconds(time.tv_nsec);
}

// Changes with any write to the file. The status time catches a copy that keeps the other.
uint64_t stamp_of(const std::string& path, uint64_t key) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) fail(ErrorKind::data, "the file has vanished");
  // A further write within the same step of the clock would leave the times as they are.
  const auto age = std::chrono::system_clock::now().time_since_epoch() - time_of(status.st_ctim);
  if (age >= nanoseconds(0) && age < kFileTimeStep)
    std::this_thread::sleep_for(kFileTimeStep - age);
  Hash hash;
  hash.add(key).add(status.st_size);
  return hash.add(time_of(status.st_mtim).count()).add(time_of(status.st_ctim).count()).value();
}

std::vector<uint8_t> flatten(const Contents& contents, uint64_t file_bytes) {
  IndexWriter names;
  contents.names.write(names);
  Hash fingerprint;
  fingerprint.add(names.bytes()).add(bytes_of(std::span(contents.labels)));
  for (const ByteRange& record : contents.records) fingerprint.add(record.bytes);

  IndexWriter table;
  table.add<RecordTable::Summary>({{file_bytes, contents.label_array_length, fingerprint.value()}});
  table.add(contents.records);
  table.add(contents.texts);
  contents.names.write(table);
  table.add(contents.faulty);
  contents.faults.write(table);

  IndexWriter all;
  all.add(contents.labels);
  all.add_text(contents.notice);
  all.add_text(contents.first_fault);
  all.add_bytes(table.bytes());
  return {all.bytes().begin(), all.bytes().end()};
}

}  // namespace

std::optional<Scan> Scan::load_or_make(const std::string& path, const Format& format,
                                       const Cache& cache, const Attempt& attempt) {
  const std::string real_path = std::filesystem::weakly_canonical(path);
  const uint64_t key = Hash().add(kIndexVersion).add(format.settings()).add(real_path).value();
  const uint64_t stamp = stamp_of(path, key);
  Scan result;
  const auto load = [&] {
    result.bytes_ = cache.load(key, stamp).value_or(std::vector<uint8_t>());
    return !result.bytes_.empty();
  };
  if (load()) return result;
  const Claim claim(cache, key, attempt.wait);
  if (claim.refused()) return std::nullopt;
  if (load()) return result;

  const File file(path);
  result.bytes_ = flatten(scan(format, file, attempt.fraction_done), file.size());
  if (stamp_of(path, key) != stamp) fail(ErrorKind::data, "it changed while it was being indexed");
  try {
    claim.store(stamp, result.bytes_);
  } catch (const Error& error) {
    result.cache_failure_ = error.what();
  }
  return result;
}

Scan::Header Scan::header() const {
  IndexReader index(bytes_);
  Header header{.labels = index.next<int64_t>(),
                .notice = index.next_text(),
                .first_fault = index.next_text(),
                .table = index.next_bytes()};
  const RecordTable table(header.table);
  header.count = table.records.size();
  header.fault_count = table.faulty.size();
  header.has_text = !table.texts.empty();
  return header;
}

RecordTable::RecordTable(IndexReader index)
    : summary(index.next<Summary>().front()),
      records(index.next<ByteRange>()),
      texts(index.next<ByteRange>()),
      names(index),
      faulty(index.next<uint64_t>()),
      faults(index) {}

std::string_view RecordTable::fault(uint64_t record) const {
  const auto found = std::ranges::lower_bound(faulty, record);
  return found != faulty.end() && *found == record ? faults[found - faulty.begin()] : "";
}

}  // namespace loaderd::shards
