#include <isa-l/crc.h>

#include <bit>
#include <optional>

#include "loader/byte_order.hpp"
#include "loader/shards/format.hpp"
#include "loader/shards/tf_example.hpp"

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
  explicit TFRecord(const Value& arguments)
      : image_key_(arguments["image"].text()),
        label_offset_(arguments["label_offset"].integer(INT32_MIN, INT32_MAX)) {
    if (!arguments["label"].is_null()) label_key_ = arguments["label"].text();
  }

  const char* name() const override { return "TFRecord"; }

  std::string settings() const override {
    return formatted("TFRecord {} {} {}{}{}", label_offset_, label_key_.has_value(), image_key_,
                     '\0', label_key_.value_or(""));
  }

  bool recognises(Bytes head) const override {
    return head.size() >= kHeaderBytes && is_intact(head.first(kHeaderBytes));
  }

  void scan(Scanner& shard, Contents& contents) const override {
    for (uint64_t offset = 0; offset < shard.size(); offset = contents.records.back().end()) {
      contents.records.push_back(frame_at(offset, shard));
      const Bytes record = shard.read(contents.records.back());
      contents.content.add(record.last(kChecksumBytes));
      const OrFault<int64_t> label = inspect(record);
      if (label_key_) contents.labels.push_back(label.value_or(kUnknownLabel));
      if (!label) contents.add_fault(label.error());
    }
  }

  Bytes read_image(const File& shard, ByteRange record, Scratch<uint8_t>& buffer) const override {
    const Bytes example =
        value_or_throw(example_in(shard.read(record.offset, record.bytes, buffer)));
    return value_or_throw(tf_example::bytes_feature(example, image_key_));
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

  // The label of a record that is intact and has an image.
  OrFault<int64_t> inspect(Bytes record) const {
    return example_in(record).and_then([&](Bytes example) {
      return tf_example::bytes_feature(example, image_key_).and_then([&](Bytes) {
        return label_of(example);
      });
    });
  }

  OrFault<int64_t> label_of(Bytes example) const {
    if (!label_key_) return kUnknownLabel;
    OrFault<int64_t> label = tf_example::integer_feature(example, *label_key_);
    if (label && __builtin_add_overflow(*label, label_offset_, &*label)) {
      return fault("its label and `label_offset` add up to more than 64 bits hold");
    }
    return label;
  }

  std::string image_key_;
  std::optional<std::string> label_key_;
  int64_t label_offset_;
};

}  // namespace

std::unique_ptr<Format> make_tfrecord_format(const Value& arguments) {
  return std::make_unique<TFRecord>(arguments);
}

}  // namespace loaderd::shards
