#include "loader/dataset.hpp"

#include "loader/hash.hpp"

namespace loaderd {

void Dataset::produce_plainly(const Key& key, size_t, SampleWriter& writer,
                              Workspace& workspace) const {
  produce(key, writer, workspace);
}

std::vector<Report> Dataset::explain(const Key&, Workspace&) const { return {}; }

std::string Dataset::name(const Key& key) const { return formatted("sample {}", key.index); }

std::unique_ptr<Plan> Dataset::plan(bool shuffle) const {
  return std::make_unique<EachOnce>(length(), shuffle);
}

uint64_t Dataset::fingerprint() const { return Hash().add(length()).value(); }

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

void build_index(const Value& description, IndexWriter& index) {
  const auto [kind, arguments] = Registry<DatasetKind>::resolve(description);
  kind.build_index(arguments, index);
}

std::unique_ptr<Dataset> open_dataset(const Value& description, IndexReader& index) {
  const auto [kind, arguments] = Registry<DatasetKind>::resolve(description);
  return kind.open(arguments, index);
}

}  // namespace loaderd
