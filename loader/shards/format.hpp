#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "loader/error.hpp"
#include "loader/hash.hpp"
#include "loader/index.hpp"
#include "loader/sources/file.hpp"
#include "loader/value.hpp"

namespace loaderd::shards {

// Raise it with any change to what a scan finds or how Contents is written.
inline constexpr uint64_t kIndexVersion = 2;

// Stands in the targets for the label of a record that has a fault.
inline constexpr int64_t kUnknownLabel = -1;

// The most zeros that an archiver pads its output with. More are what a download left unwritten.
inline constexpr uint64_t kMaxPaddingBytes = 1 << 20;

struct ByteRange {
  uint64_t offset = 0;
  uint64_t bytes = 0;

  uint64_t end() const { return offset + bytes; }
};

// Reads a shard from front to back, with few system calls for small records.
class Scanner {
 public:
  Scanner(const File& file, std::atomic<float>& fraction_done)
      : file_(file), size_(file.size()), fraction_done_(fraction_done) {}

  uint64_t size() const { return size_; }
  // Valid until the next call.
  Bytes read(ByteRange range);
  // As much of the range's start as costs little more than the header before it.
  Bytes read_start(ByteRange range);
  // Throws a data Error unless the file holds all of the record, and it is within the limit.
  void require_whole(ByteRange record) const;

 private:
  const File& file_;
  uint64_t size_;
  std::atomic<float>& fraction_done_;
  Scratch<uint8_t> buffer_;
  ByteRange buffered_;
};

// What a scan finds in one shard. A list about records is empty, or has one entry for each.
struct Contents {
  std::vector<ByteRange> records;
  std::vector<int64_t> labels;
  std::vector<ByteRange> texts;
  StringTable::Builder names;
  uint64_t label_array_length = 0;  // the longest, if `labels` cannot hold them
  std::string notice;               // a warning for every run
  Hash content;                     // of enough of each record to tell it from another of its size
  // Records that keep their place but cannot be read, and why.
  std::vector<uint64_t> faulty;
  StringTable::Builder faults;
  std::string first_fault;

  // For the last record. Throws if the shard begins with nothing but faults.
  void add_fault(const std::string& cause);
};

// One kind of shard, with the arguments that say what to take from it.
class Format {
 public:
  // As much of a file's start as `recognises` needs.
  static constexpr uint64_t kHeadBytes = 512;

  virtual ~Format() = default;
  // As in "it is not a tar file".
  virtual const char* name() const = 0;
  // Differs whenever `scan` could.
  virtual std::string settings() const = 0;
  // Asked before looking for compression, since a plain shard can begin as a gzip file does.
  virtual bool recognises(Bytes head) const = 0;
  // Throws a data Error for damage that hides where the records are.
  virtual void scan(Scanner& shard, Contents& contents) const = 0;

  // The encoded image, which lies in `buffer`.
  virtual Bytes read_image(const File& shard, ByteRange record, Scratch<uint8_t>& buffer) const = 0;
  // The record's labels as float32 values, if the scan gave them a length.
  virtual Bytes read_label_array(const File&, ByteRange, Scratch<uint8_t>&) const { return {}; }
};

// Scans, and throws if no record can be read.
Contents scan(const Format& format, const File& shard, std::atomic<float>& fraction_done);

std::unique_ptr<Format> make_recordio_format(const Value& arguments);
std::unique_ptr<Format> make_tfrecord_format(const Value& arguments);
std::unique_ptr<Format> make_webdataset_format(const Value& arguments);

}  // namespace loaderd::shards
