#include "loader/shards/shard_index.hpp"

#include <algorithm>

#include "loader/log.hpp"
#include "loader/shards/shard_paths.hpp"
#include "loader/shards/shard_scan.hpp"
#include "loader/shards/unpack.hpp"
#include "loader/sources/storage_errors.hpp"

namespace loaderd::shards {
namespace {

struct Source {
  std::string path;
  std::string data_path;
  Scan scan;
};

std::vector<Source> scan_all(const std::vector<std::string>& paths, const Format& format,
                             bool allow_empty) {
  const Cache cache;
  std::vector<Source> sources(paths.size());
  share_work("unpacking", paths, [&](const Attempt& attempt) {
    const std::string& path = paths[attempt.shard];
    if (const auto status = status_of(path);
        status && S_ISREG(status->st_mode) && status->st_size == 0 && !allow_empty) {
      fail(ErrorKind::data,
           "it has no bytes, as after a failed download; fetch it again, or pass allow_empty=True "
           "if it was written with no samples");
    }
    const auto data_path = unpacked_path(path, format, cache, attempt);
    if (data_path) sources[attempt.shard] = {path, *data_path};
    return data_path.has_value();
  });
  share_work("indexing", paths, [&](const Attempt& attempt) {
    Source& source = sources[attempt.shard];
    auto scan = Scan::load_or_make(File(source.data_path), format, cache, attempt);
    if (scan) source.scan = std::move(*scan);
    return scan.has_value();
  });
  return sources;
}

// One line of each kind, however many shards there are.
void report(const std::vector<Source>& sources) {
  const auto warn_of_first = [&](auto text_of_scan, const std::string& preamble) {
    const auto has_text = [&](const Source& source) { return !text_of_scan(source.scan).empty(); };
    const auto first = std::ranges::find_if(sources, has_text);
    if (first == sources.end()) return;
    const auto others = std::ranges::count_if(sources, has_text) - 1;
    log::warning("{}{}: {}{}", preamble, first->path, text_of_scan(first->scan),
                 others > 0 ? formatted(" ({} more shards are alike)", others) : "");
  };
  uint64_t faults = 0;
  for (const Source& source : sources) faults += source.scan.header().fault_count;
  warn_of_first([](const Scan& scan) { return scan.header().notice; }, "");
  warn_of_first([](const Scan& scan) { return scan.header().first_fault; },
                formatted("{} of the samples will fail when read, first in ", faults));
  warn_of_first([](const Scan& scan) { return std::string_view(scan.cache_failure()); },
                "every run will scan ");
}

void require_same_fields(const Source& one, const Source& other) {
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
  std::vector<Source> sources = scan_all(expanded, format, arguments["allow_empty"].boolean());
  report(sources);
  std::erase_if(sources, [](const Source& source) { return source.scan.header().count == 0; });
  if (sources.empty()) {
    fail(ErrorKind::data, "there are no samples in {}{}", expanded.front(),
         expanded.size() > 1 ? " or the other shards" : "");
  }
  std::vector<uint64_t> ends;
  std::vector<int64_t> labels;
  for (const Source& source : sources) {
    require_same_fields(sources.front(), source);
    const Scan::Header header = source.scan.header();
    ends.push_back((ends.empty() ? 0 : ends.back()) + header.count);
    labels.append_range(header.labels);
  }
  log::info("{} shards have {} samples", sources.size(), ends.back());
  index.add(ends);
  index.add(labels);
  for (Source& source : sources) {
    index.add_text(source.path);
    index.add_text(source.data_path);
    index.add_bytes(std::exchange(source.scan, {}).header().table);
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
