#include <algorithm>
#include <cmath>

#include "loader/base/byte_order.hpp"
#include "loader/sources/shards/fault.hpp"
#include "loader/sources/shards/format.hpp"

// A frame is a magic number, a word of kind and length, and that many bytes padded to a multiple of
// four. The writer cuts a record into frames wherever it holds the magic number, and drops that.
namespace loaderd::shards {
namespace {

constexpr uint32_t kMagic = 0xced7230a;
constexpr uint64_t kFrameHeaderBytes = 8;
constexpr int kLengthBits = 29;

struct Frame {
  enum Kind : uint32_t { whole, first, middle, last };
  uint32_t kind;
  uint64_t length;

  uint64_t bytes() const { return kFrameHeaderBytes + round_up(length, sizeof kMagic); }
  bool ends_record() const { return kind == whole || kind == last; }
};

Frame parse_frame(Bytes header, uint64_t offset, bool begins_record) {
  if (header.size() < kFrameHeaderBytes || load<uint32_t>(header.data()) != kMagic) {
    fail(ErrorKind::data, "{}there is no magic number at byte {}",
         offset == 0 ? "it is not a RecordIO file: " : "it is damaged: ", offset);
  }
  const auto word = load<uint32_t>(&header[sizeof kMagic]);
  const Frame frame{word >> kLengthBits, word & ((1U << kLengthBits) - 1)};
  if (frame.kind > Frame::last || begins_record != (frame.kind <= Frame::first)) {
    fail(ErrorKind::data, "it is damaged: a record's parts are out of order at byte {}", offset);
  }
  return frame;
}

// Joins a record's frames in place.
Bytes read_joined(const Object& shard, ByteRange record, Scratch<uint8_t>& buffer) {
  const Bytes frames = shard.read(record, buffer);
  uint8_t* const start = buffer.data() + kFrameHeaderBytes;
  uint8_t* end = start;
  for (uint64_t at = 0;;) {
    const Frame frame = parse_frame(frames.subspan(at), record.offset + at, at == 0);
    if (frame.bytes() > frames.size() - at) fail(ErrorKind::data, "its length has changed");
    if (at > 0) {
      end = std::ranges::copy(bytes_of(std::span(&kMagic, 1)), end).out;
      std::memmove(end, frames.data() + at + kFrameHeaderBytes, frame.length);
    }
    end += frame.length;
    if (frame.ends_record()) return {start, end};
    at += frame.bytes();
  }
}

// MXNet's image record: a count, one float label, two ids, `count` float labels that replace the
// one, and the image.
struct Layout {
  static constexpr uint64_t kHeaderBytes = 24;

  ByteRange labels;
  uint64_t image_offset;

  // `head` is the start of a record of `length` bytes.
  static OrFault<Layout> parse(Bytes head, uint64_t length) {
    const uint64_t count = length < kHeaderBytes ? 0 : load<uint32_t>(head.data());
    const ByteRange array{kHeaderBytes, count * sizeof(float)};
    if (array.end() > length) return fault("it is not an image record as im2rec writes");
    return Layout{count > 0 ? array : ByteRange{sizeof(uint32_t), sizeof(float)}, array.end()};
  }
};

class RecordIO final : public Format {
 public:
  RecordIO(const Value&, std::span<const WantedPart>) {}

  const char* name() const override { return "RecordIO"; }

  std::string settings() const override { return "RecordIO"; }

  bool recognises(Bytes head) const override {
    return head.size() >= sizeof kMagic && load<uint32_t>(head.data()) == kMagic;
  }

  void scan(Scanner& shard, Contents& contents) const override {
    bool all_whole_numbers = true;
    for (uint64_t offset = 0; offset < shard.size();) {
      const Record record = walk(offset, shard);
      contents.content.add(shard.read_start(record.frames));
      all_whole_numbers &= add(record, contents);
      offset = record.frames.end();
    }
    if (!all_whole_numbers) contents.labels.clear();
    if (all_whole_numbers && contents.label_array_length == 1) contents.label_array_length = 0;
  }

  void read(const Object& shard, ByteRange range, std::span<const ByteRange>,
            std::span<Part> parts) const override {
    const Bytes record = read_joined(shard, range, parts[0].buffer);
    const auto [labels, image_offset] = value_or_throw(Layout::parse(record, record.size()));
    parts[0].bytes = record.subspan(image_offset);
    if (parts.size() > 1) parts[1].bytes = record.subspan(labels.offset, labels.bytes);
  }

 private:
  struct Record {
    ByteRange frames;
    uint64_t length = 0;  // once joined
    std::array<uint8_t, Layout::kHeaderBytes + sizeof(float)> head{};

    // `start` is the beginning, or all, of a piece of `bytes`.
    void append(Bytes start, uint64_t bytes) {
      const uint64_t at = std::min(length, head.size());
      std::copy_n(start.begin(), std::min(start.size(), head.size() - at), head.begin() + at);
      length += bytes;
    }
  };

  static Record walk(uint64_t offset, Scanner& shard) {
    Record record{{offset, 0}};
    for (;;) {
      const uint64_t at = record.frames.end();
      shard.require_whole({offset, record.frames.bytes + kFrameHeaderBytes});
      const Frame frame = parse_frame(shard.read({at, kFrameHeaderBytes}), at, at == offset);
      record.frames.bytes += frame.bytes();
      shard.require_whole(record.frames);
      if (at != offset) record.append(bytes_of(std::span(&kMagic, 1)), sizeof kMagic);
      const uint64_t wanted = std::min(frame.length, record.head.size());
      record.append(shard.read({at + kFrameHeaderBytes, wanted}), frame.length);
      if (frame.ends_record()) return record;
    }
  }

  // Returns false if the record's first label is not a whole number.
  static bool add(const Record& record, Contents& contents) {
    const auto keep = [&](int64_t label) {
      contents.records.push_back(record.frames);
      contents.labels.push_back(label);
    };
    const OrFault<Layout> layout = Layout::parse(record.head, record.length);
    if (!layout || record.length == Layout::kHeaderBytes) {
      keep(kUnknownLabel);
      contents.add_fault(layout.error_or("it holds no image"));
      return true;
    }
    // Face datasets keep their table of identities in label arrays with no image.
    if (layout->image_offset == record.length) return true;
    contents.label_array_length =
        std::max(contents.label_array_length, layout->labels.bytes / sizeof(float));
    const auto label = load<float>(&record.head[layout->labels.offset]);
    const bool is_whole = std::abs(label) < 0x1p63 && label == std::trunc(label);
    keep(is_whole ? static_cast<int64_t>(label) : kUnknownLabel);
    return is_whole;
  }
};

const FormatRegistration registration(
    {"RecordIO", "Images and labels in MXNet's .rec files.", {}, make_format<RecordIO>});

}  // namespace
}  // namespace loaderd::shards
