#include "loader/sources/shards/shard_scan.hpp"

#include <algorithm>

#include "loader/base/hash.hpp"

namespace loaderd::shards {
namespace {

std::vector<uint8_t> flatten(const Contents& contents, uint64_t stamp) {
  IndexWriter names;
  contents.names.write(names);
  Hash fingerprint;
  fingerprint.add(names.bytes()).add(bytes_of(std::span(contents.labels)));
  for (const ByteRange& record : contents.records) fingerprint.add(record.bytes);

  Hash identity = contents.content;
  identity.add(fingerprint.value()).add(bytes_of(std::span(contents.records)));
  identity.add(bytes_of(std::span(contents.other_parts))).add(contents.label_array_length);

  IndexWriter table;
  table.add<RecordTable::Summary>({{stamp, identity.value(), contents.label_array_length,
                                    fingerprint.value(), contents.has_text}});
  table.add(contents.records);
  table.add(contents.other_parts);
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

std::optional<Scan> Scan::load_or_make(const Object& shard, const Format& format,
                                       const Cache& cache, const Attempt& attempt) {
  auto finding = find_once(shard, format.settings(), cache, attempt, [&](uint64_t stamp) {
    return flatten(scan(format, shard, attempt.fraction_done), stamp);
  });
  if (!finding) return std::nullopt;
  Scan result;
  result.finding_ = std::move(*finding);
  return result;
}

Scan::Header Scan::header() const {
  IndexReader index(finding_.bytes);
  Header header{.labels = index.next<int64_t>(),
                .notice = index.next_text(),
                .first_fault = index.next_text(),
                .table = index.next_bytes()};
  const RecordTable table(header.table);
  header.count = table.records.size();
  header.fault_count = table.faulty.size();
  header.has_text = table.summary.has_text != 0;
  return header;
}

RecordTable::RecordTable(IndexReader index)
    : summary(index.next<Summary>().front()),
      records(index.next<ByteRange>()),
      other_parts(index.next<ByteRange>()),
      names(index),
      faulty(index.next<uint64_t>()),
      faults(index) {}

std::span<const ByteRange> RecordTable::other_parts_of(uint64_t record) const {
  const size_t count = other_parts.size() / records.size();
  return other_parts.subspan(record * count, count);
}

std::string_view RecordTable::fault(uint64_t record) const {
  const auto found = std::ranges::lower_bound(faulty, record);
  return found != faulty.end() && *found == record ? faults[found - faulty.begin()] : "";
}

}  // namespace loaderd::shards
