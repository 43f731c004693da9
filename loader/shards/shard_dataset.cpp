#include <algorithm>
#include <cmath>
#include <deque>

#include "loader/byte_order.hpp"
#include "loader/hash.hpp"
#include "loader/shards/shard_reader.hpp"
#include "loader/sources/image_dataset.hpp"
#include "loader/workspace.hpp"

namespace loaderd::shards {
namespace {

class ShardDataset final : public ImageDataset {
 public:
  ShardDataset(const Value& arguments, std::unique_ptr<Format> format, IndexReader& index)
      : ImageDataset(arguments), format_(std::move(format)), index_(index) {
    for (const Shard& shard : index_.shards) {
      readers_.emplace_back(shard, *format_);
      label_array_length_ =
          std::max<int64_t>(label_array_length_, shard.table.summary.label_array_length);
    }
  }

  uint64_t length() const override { return index_.ends.back(); }
  std::span<const int64_t> targets() const override { return index_.labels; }

  std::string name(const Key& key) const override {
    const auto [shard, record] = locate(key.index);
    return shard.name(record);
  }

  void read_ahead(const Key& key, Workspace& workspace) const override {
    const auto [shard, record] = locate(key.index);
    const ByteRange range = shard.table.records[record];
    if (range.bytes == 0) return;
    workspace.files.read_ahead(std::string(shard.data_path), range.offset, range.bytes);
  }

  uint64_t fingerprint() const override {
    Hash hash;
    for (const Shard& shard : index_.shards) hash.add(shard.table.summary.fingerprint);
    return hash.value();
  }

 private:
  std::pair<const Shard&, uint64_t> locate(uint64_t index) const {
    const size_t number = std::ranges::upper_bound(index_.ends, index) - index_.ends.begin();
    return {index_.shards[number], index - (number == 0 ? 0 : index_.ends[number - 1])};
  }

  Bytes read(uint64_t index, Workspace& workspace) const override {
    const auto [shard, record] = locate(index);
    if (const std::string_view fault = shard.table.fault(record); !fault.empty()) {
      throw Error(ErrorKind::data, std::string(fault));
    }
    Bytes image;
    const auto read_parts = [&](const File& file) {
      const ByteRange range = shard.table.records[record];
      image = format_->read_image(file, range, workspace.file);
      Scratch<uint8_t>& buffer = workspace.annotation_buffer;
      if (has_text()) {
        const ByteRange text = shard.table.texts[record];
        workspace.annotation = file.read(text.offset, text.bytes, buffer);
      } else if (label_array_length_ > 0) {
        workspace.annotation = format_->read_label_array(file, range, buffer);
      }
    };
    readers_[&shard - index_.shards.data()].read(workspace.files, std::cref(read_parts));
    return image;
  }

  bool has_text() const { return !index_.shards.front().table.texts.empty(); }

  std::vector<Field> annotation_fields() const override {
    std::vector<Field> fields = ImageDataset::annotation_fields();
    if (has_text()) fields.push_back({"text", kUint8, std::nullopt, Join::pad});
    if (label_array_length_ > 0) fields.push_back({"labels", kFloat32, Shape{label_array_length_}});
    return fields;
  }

  // No format has both text and label arrays.
  void write_annotations(uint64_t index, SampleWriter& writer,
                         Workspace& workspace) const override {
    ImageDataset::write_annotations(index, writer, workspace);
    if (!has_text() && label_array_length_ == 0) return;
    const size_t field = targets().empty() ? 1 : 2;
    if (has_text()) {
      const Bytes text = workspace.annotation;
      std::ranges::copy(text, static_cast<uint8_t*>(writer.place(field, {std::ssize(text)})));
    } else {
      const Bytes labels = workspace.annotation;
      auto* row = static_cast<float*>(writer.place(field, {label_array_length_}));
      for (size_t at = 0; at < static_cast<size_t>(label_array_length_); ++at) {
        row[at] = at < labels.size() / sizeof *row ? load<float>(&labels[at * sizeof *row]) : NAN;
      }
    }
  }

  std::unique_ptr<Format> format_;
  ShardIndex index_;
  std::deque<ShardReader> readers_;
  int64_t label_array_length_ = 0;
};

template <std::unique_ptr<Format> (*kMakeFormat)(const Value&)>
DatasetKind shard_kind(const char* name, const char* summary, const Parameters& own) {
  Parameters parameters{{"paths"}, {"transform", "null"}};
  parameters.append_range(own);
  parameters.append_range(
      Parameters{{"exif", "false"}, {"load_truncated", "false"}, {"allow_empty", "false"}});
  return {name, summary, parameters,
          [](const Value& arguments, IndexWriter& index) {
            const Pipeline checked_before_a_long_scan(arguments["transform"]);
            build_shard_index(arguments, *kMakeFormat(arguments), index);
          },
          [](const Value& arguments, IndexReader& index) -> std::unique_ptr<Dataset> {
            return std::make_unique<ShardDataset>(arguments, kMakeFormat(arguments), index);
          }};
}

const DatasetRegistration recordio(
    shard_kind<make_recordio_format>("RecordIO", "Images and labels in MXNet's .rec files.", {}));
const DatasetRegistration tfrecord(shard_kind<make_tfrecord_format>(
    "TFRecord", "Images and labels under the named keys of tf.Example records.",
    {{"image", R"("image/encoded")"}, {"label", R"("image/class/label")"}, {"label_offset", "0"}}));
const DatasetRegistration webdataset(shard_kind<make_webdataset_format>(
    "WebDataset", "Images with labels or text in tar files, as members with the named extensions.",
    {{"image", "null"}, {"label", R"("cls")"}, {"text", R"("txt")"}}));

}  // namespace
}  // namespace loaderd::shards
