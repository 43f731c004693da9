#include "loader/datasets/dataset.hpp"

#include <utility>

#include "loader/datasets/containers.hpp"
#include "loader/datasets/transformed.hpp"

namespace loaderd {

void Dataset::produce(const Key& key, SampleWriter& writer, Workspace& workspace,
                      const Trace* trace) const {
  const auto [maker, row] = locate(key);
  maker.make(key, row, writer, workspace, trace);
}

void Dataset::read_ahead(const Key& key, Workspace& workspace) const {
  const auto [maker, row] = locate(key);
  maker.source().read_ahead(row, workspace);
}

std::string Dataset::name(const Key& key) const {
  const auto [maker, row] = locate(key);
  return maker.source().name(row);
}

std::unique_ptr<Plan> Dataset::plan(bool shuffle) const {
  return std::make_unique<EachOnce>(length(), shuffle);
}

void Dataset::check(const Key& key) const {
  if (key.index >= size(key.source)) {
    fail(ErrorKind::argument, "index {} is out of range for {} samples", key.index,
         size(key.source));
  }
}

Key Dataset::replacement(const Key& key, uint64_t attempt) const {
  const uint64_t count = size(key.source);
  if (count <= 1) return key;
  Key other = key;
  other.index = rng::Stream(key, rng::stream_id("replacement", attempt)).below(count - 1);
  if (other.index >= key.index) ++other.index;
  return other;
}

Key Dataset::replacement_among(std::span<const uint64_t> indices, const Key& key,
                               uint64_t attempt) const {
  if (indices.empty()) return replacement(key, attempt);
  // In turn from a drawn start, so that the attempts do not dwell on one of a few.
  const uint64_t start = rng::Stream(key, rng::stream_id("replacement", 0)).below(indices.size());
  Key other = key;
  other.index = indices[(start + attempt) % indices.size()];
  return other;
}

const Registry<DatasetKind>& dataset_kinds() {
  static const auto kinds = with_containers(Registry<DatasetKind>::registered());
  return kinds;
}

void build_index(const Value& description, IndexWriter& index) {
  const auto [kind, arguments] = dataset_kinds().resolve(description);
  kind.build_index(arguments, index);
}

void build_part(const Value& description, IndexWriter& index) {
  const std::span<const Bytes> opened = std::exchange(index.opened_parts, {});
  if (opened.empty() || opened.front().empty()) {
    build_index(description, index);
  } else {
    index.append(opened.front());
  }
  if (!opened.empty()) index.opened_parts = opened.subspan(1);
}

std::unique_ptr<Dataset> open_dataset(const Value& description, IndexReader& index) {
  const auto [kind, arguments] = dataset_kinds().resolve(description);
  return kind.open(arguments, index);
}

std::unique_ptr<Dataset> build_and_open(const Value& description, IndexWriter& index) {
  const size_t start = index.bytes().size();
  build_part(description, index);
  IndexReader reader(index.bytes().subspan(start));
  return open_dataset(description, reader);
}

}  // namespace loaderd
