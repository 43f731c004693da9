#include <isa-l/crc.h>

#include <bit>
#include <optional>
#include <ranges>

#include "loader/base/byte_order.hpp"
#include "loader/sources/shards/format.hpp"
#include "loader/sources/shards/tf_example.hpp"

// A record is a 64-bit length, its checksum, that many bytes, and their checksum.
namespace loaderd::shards {
namespace {

constexpr uint64_t kChecksumBytes = sizeof(uint32_t);
constexpr uint64_t kHeaderBytes = sizeof(uint64_t) + kChecksumBytes;
constexpr uint32_t kMaskDelta = 0xa282ead8;

// Whether the bytes end in the masked CRC-32C of the others.
bool is_intact(Bytes bytes) {
  const size_t count = bytes.size() - kChecksumBytes;
  const uint32_t crc = ~crc32_iscsi(const_cast<uint8_t*>(bytes.data()), count, UINT32_MAX);
  return std::rotr(crc, 15) + kMaskDelta == load<uint32_t>(&bytes[count]);
}

OrFault<Bytes> example_in(Bytes record) {
  const Bytes checked = record.subspan(kHeaderBytes);
  if (!is_intact(checked)) return fault("it is damaged: its checksum does not match");
  return checked.first(checked.size() - kChecksumBytes);
}

class TFRecord final : public Format {
 public:
  TFRecord(const Value& arguments, std::span<const WantedPart> wanted)
      : label_offset_(arguments["label_offset"].integer(INT32_MIN, INT32_MAX)),
        // Records with a mask or with points seldom have a class as well.
        label_is_optional_(arguments.is_defaulted("label") &&
                           wanted.back().kind != FieldKind::image) {
    for (const WantedPart& part : wanted) keys_.emplace_back(part.argument, part.selector.text());
    if (!arguments["label"].is_null()) label_key_ = arguments["label"].text();
  }

  const char* name() const override { return "TFRecord"; }

  std::string settings() const override {
    return formatted("TFRecord {} {} {} {:?} {}", label_offset_, label_key_.has_value(),
                     label_is_optional_, label_key_.value_or(""), keys_);
  }

  bool recognises(Bytes head) const override {
    return head.size() >= kHeaderBytes && is_intact(head.first(kHeaderBytes));
  }

  void scan(Scanner& shard, Contents& contents) const override {
    const bool has_label = label_is_optional_ ? begins_with_labels(shard) : label_key_.has_value();
    for (uint64_t offset = 0; offset < shard.size(); offset = contents.records.back().end()) {
      contents.records.push_back(frame_at(offset, shard));
      const Bytes record = shard.read(contents.records.back());
      contents.content.add(record.last(kChecksumBytes));
      const OrFault<int64_t> label = inspect(record, has_label);
      if (has_label) contents.labels.push_back(label.value_or(kUnknownLabel));
      if (!label) contents.add_fault(label.error());
    }
  }

  void read(const Object& shard, ByteRange record, std::span<const ByteRange>,
            std::span<Part> parts) const override {
    const Bytes example = value_or_throw(example_in(shard.read(record, parts[0].buffer)));
    for (auto [part, key] : std::views::zip(parts, keys_)) {
      part.bytes = value_or_throw(tf_example::bytes_feature(example, key.second, key.first));
      part.name = key.second;
    }
  }

 private:
  static ByteRange frame_at(uint64_t offset, Scanner& shard) {
    shard.require_whole({offset, kHeaderBytes});
    const Bytes header = shard.read({offset, kHeaderBytes});
    if (!is_intact(header)) {
      fail(ErrorKind::data, "{}the length at byte {} does not match its checksum",
           offset == 0 ? "it is not a TFRecord file: " : "it is damaged: ", offset);
    }
    const uint64_t length = std::min(load<uint64_t>(header.data()), kMaxRecordBytes);
    const ByteRange record{offset, kHeaderBytes + length + kChecksumBytes};
    shard.require_whole(record);
    return record;
  }

  // It looks past the first record, which may be a damaged one.
  bool begins_with_labels(Scanner& shard) const {
    constexpr int kRecordsLookedAt = 16;
    ByteRange record;
    for (int count = 0; count < kRecordsLookedAt && record.end() < shard.size(); ++count) {
      record = frame_at(record.end(), shard);
      const OrFault<Bytes> example = example_in(shard.read(record));
      if (example && tf_example::has_feature(*example, label_key_.value_or(""))) return true;
    }
    return false;
  }

  // The label of a record that is intact and has the wanted parts.
  OrFault<int64_t> inspect(Bytes record, bool has_label) const {
    const OrFault<Bytes> example = example_in(record);
    if (!example) return std::unexpected(example.error());
    for (const auto& [argument, key] : keys_) {
      const OrFault<Bytes> part = tf_example::bytes_feature(*example, key, argument);
      if (!part) return std::unexpected(part.error());
    }
    return has_label ? label_of(*example) : kUnknownLabel;
  }

  OrFault<int64_t> label_of(Bytes example) const {
    OrFault<int64_t> label = tf_example::integer_feature(example, label_key_.value_or(""));
    if (label && __builtin_add_overflow(*label, label_offset_, &*label)) {
      return fault("its label and `label_offset` add up to more than 64 bits hold");
    }
    return label;
  }

  std::vector<std::pair<std::string_view, std::string>> keys_;  // each after its argument
  std::optional<std::string> label_key_;
  int64_t label_offset_;
  bool label_is_optional_;
};

const FormatRegistration registration(
    {"TFRecord",
     "Images, masks or points, and labels, under the named keys of tf.Example records.",
     {{"image", Takes::text, R"("image/encoded")"},
      {"label", Takes::text_or_null, R"("image/class/label")"},
      {"label_offset", Takes::integer, "0"}},
     make_format<TFRecord>});

}  // namespace
}  // namespace loaderd::shards
