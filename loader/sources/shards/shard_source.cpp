#include "loader/sources/shards/shard_source.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "loader/sources/shards/shard_reader.hpp"

namespace loaderd::shards {
namespace {

// `part.bytes` lies in another part's buffer.
void pad_with_nan(Part& part, size_t count) {
  auto* labels = reinterpret_cast<float*>(part.buffer.reserve(count * sizeof(float)));
  std::fill_n(labels, count, NAN);
  std::copy_n(part.bytes.begin(), std::min(part.bytes.size(), count * sizeof(float)),
              part.buffer.data());
  part.bytes = bytes_of(std::span(labels, count));
}

class ShardSource final : public Source {
 public:
  ShardSource(IndexReader& index, std::unique_ptr<Format> format,
              std::span<const WantedPart> wanted)
      : format_(std::move(format)), index_(index), wanted_count_(wanted.size()) {
    for (const Shard& shard : index_.shards) {
      readers_.emplace_back(shard, *format_);
      label_array_length_ =
          std::max<int64_t>(label_array_length_, shard.table.summary.label_array_length);
    }
    schema_ = {.length = index_.ends.back(), .targets = index_.labels};
    for (const WantedPart& part : wanted) schema_.parts.push_back({part.argument, part.kind});
    for (const WantedPart& part : wanted.subspan(1)) other_selectors_ += part.selector.dump();
    if (!index_.labels.empty()) schema_.parts.push_back(kLabelField);
    if (index_.shards.front().table.summary.has_text != 0) {
      schema_.parts.push_back({"text", FieldKind::text, kUint8, std::nullopt, Join::pad});
    } else if (label_array_length_ > 0) {
      schema_.parts.push_back({"labels", FieldKind::array, kFloat32, Shape{label_array_length_}});
    }
  }

  void read(uint64_t row, std::span<Part> parts, Workspace& workspace) const override {
    const auto [number, record] = locate(row);
    const RecordTable& table = index_.shards[number].table;
    if (const std::string_view fault = table.fault(record); !fault.empty()) {
      throw Error(ErrorKind::data, std::string(fault));
    }
    const bool has_label = !index_.labels.empty();
    const auto read_parts = [&](const Object& file) {
      format_->read(file, table.records[record], table.other_parts_of(record),
                    parts.first(parts.size() - (has_label ? 1 : 0)));
    };
    readers_[number].read(workspace.get<OpenFiles>(), std::cref(read_parts));
    if (has_label) {
      parts.back().bytes = label_of(row);
      std::swap(parts.back(), parts[wanted_count_]);
    }
    if (label_array_length_ > 0) pad_with_nan(parts.back(), label_array_length_);
  }

  void read_ahead(uint64_t row, Workspace& workspace) const override {
    const auto [number, record] = locate(row);
    const RecordTable& table = index_.shards[number].table;
    const Object& file = readers_[number].open(workspace.get<OpenFiles>());
    const auto start = [&](ByteRange range) {
      if (range.bytes > 0) file.read_ahead(range);
    };
    start(table.records[record]);
    std::ranges::for_each(table.other_parts_of(record), start);
  }

  std::string name(uint64_t row) const override {
    const auto [number, record] = locate(row);
    return index_.shards[number].name(record);
  }

  Hash fingerprint() const override {
    Hash hash;
    for (const Shard& shard : index_.shards) hash.add(shard.table.summary.fingerprint);
    return other_selectors_.empty() ? hash : hash.add(other_selectors_);
  }

 private:
  // The numbers of a shard, and of a record in it.
  std::pair<size_t, uint64_t> locate(uint64_t row) const {
    const size_t number = std::ranges::upper_bound(index_.ends, row) - index_.ends.begin();
    return {number, row - (number == 0 ? 0 : index_.ends[number - 1])};
  }

  std::unique_ptr<Format> format_;
  ShardIndex index_;
  std::deque<ShardReader> readers_;
  size_t wanted_count_;
  std::string other_selectors_;  // since a record's fingerprint covers only its first part
  int64_t label_array_length_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_shard_source(IndexReader& index, std::unique_ptr<Format> format,
                                          std::span<const WantedPart> wanted) {
  return std::make_unique<ShardSource>(index, std::move(format), wanted);
}

}  // namespace loaderd::shards
