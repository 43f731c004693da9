#include "loader/sources/shards/shard_index.hpp"

#include <algorithm>

#include "loader/base/log.hpp"
#include "loader/sources/shards/shard_paths.hpp"
#include "loader/sources/shards/shard_scan.hpp"
#include "loader/sources/shards/unpack.hpp"
#include "loader/storage/errors.hpp"

namespace loaderd::shards {
namespace {

struct Scanned {
  std::string path;
  std::string data_path;
  Scan scan;
};

std::vector<Scanned> scan_all(const std::vector<std::string>& paths, const Format& format,
                              bool allow_empty) {
  const Cache cache;
  std::vector<Scanned> shards(paths.size());
  const std::string all = formatted("{} shard{}", paths.size(), paths.size() == 1 ? "" : "s");
  share_work("unpacking " + all, paths, [&](const Attempt& attempt) {
    const std::string& path = paths[attempt.shard];
    if (const auto status = status_of(path);
        status && S_ISREG(status->st_mode) && status->st_size == 0 && !allow_empty) {
      fail(ErrorKind::data,
           "it has no bytes, as after a failed download; fetch it again, or pass allow_empty=True "
           "if it was written with no samples");
    }
    const auto data_path = unpacked_path(path, format, cache, attempt);
    if (data_path) shards[attempt.shard] = {path, *data_path};
    return data_path.has_value();
  });
  share_work("indexing " + all, paths, [&](const Attempt& attempt) {
    Scanned& shard = shards[attempt.shard];
    auto scan = Scan::load_or_make(*open_object(shard.data_path), format, cache, attempt);
    if (scan) shard.scan = std::move(*scan);
    return scan.has_value();
  });
  return shards;
}

// One line of each kind, however many shards there are.
void report(const std::vector<Scanned>& shards) {
  const auto warn_of_first = [&](auto text_of_scan, const std::string& preamble) {
    const auto has_text = [&](const Scanned& shard) { return !text_of_scan(shard.scan).empty(); };
    const auto first = std::ranges::find_if(shards, has_text);
    if (first == shards.end()) return;
    const auto others = std::ranges::count_if(shards, has_text) - 1;
    log::warning("{}{}: {}{}", preamble, first->path, text_of_scan(first->scan),
                 others > 0 ? formatted(" ({} more shards are alike)", others) : "");
  };
  uint64_t faults = 0;
  for (const Scanned& shard : shards) faults += shard.scan.header().fault_count;
  warn_of_first([](const Scan& scan) { return scan.header().notice; }, "");
  warn_of_first([](const Scan& scan) { return scan.header().first_fault; },
                formatted("{} of the samples will fail when read, first in ", faults));
  warn_of_first([](const Scan& scan) { return std::string_view(scan.cache_failure()); },
                "every run will scan ");
}

void require_same_fields(const Scanned& one, const Scanned& other) {
  const auto require = [&](const char* field, bool in_one, bool in_other) {
    if (in_one == in_other) return;
    fail(ErrorKind::data, "{} has the field '{}' but {} does not, so they cannot be one dataset",
         (in_one ? one : other).path, field, (in_one ? other : one).path);
  };
  require("label", !one.scan.header().labels.empty(), !other.scan.header().labels.empty());
  require("text", one.scan.header().has_text, other.scan.header().has_text);
}

}  // namespace

void build_shard_index(const Value& arguments, const Format& format, IndexWriter& index) {
  const std::vector<std::string> expanded = expand_paths(arguments["paths"]);
  std::vector<Scanned> shards = scan_all(expanded, format, arguments["allow_empty"].boolean());
  report(shards);
  std::erase_if(shards, [](const Scanned& shard) { return shard.scan.header().count == 0; });
  if (shards.empty()) {
    fail(ErrorKind::data, "there are no samples in {}{}", expanded.front(),
         expanded.size() > 1 ? " or the other shards" : "");
  }
  std::vector<uint64_t> ends;
  std::vector<int64_t> labels;
  for (const Scanned& shard : shards) {
    require_same_fields(shards.front(), shard);
    const Scan::Header header = shard.scan.header();
    ends.push_back((ends.empty() ? 0 : ends.back()) + header.count);
    labels.append_range(header.labels);
  }
  log::info("{} shards have {} samples", shards.size(), ends.back());
  index.add(ends);
  index.add(labels);
  for (Scanned& shard : shards) {
    index.add_text(shard.path);
    index.add_text(shard.data_path);
    index.add_bytes(std::exchange(shard.scan, {}).header().table);
  }
}

ShardIndex::ShardIndex(IndexReader& index)
    : ends(index.next<uint64_t>()), labels(index.next<int64_t>()) {
  shards.reserve(ends.size());
  while (shards.size() < ends.size()) {
    shards.push_back({index.next_text(), index.next_text(), RecordTable(index.next_bytes())});
  }
}

std::string Shard::name(uint64_t record) const {
  const std::string offset = formatted("byte {}{}", table.records[record].offset,
                                       path == data_path ? "" : " once unpacked");
  if (table.names.size() == 0) return formatted("{}, the record at {}", path, offset);
  return formatted("{}, {} at {}", path, table.names[record], offset);
}

}  // namespace loaderd::shards
