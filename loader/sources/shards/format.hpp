#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "loader/base/error.hpp"
#include "loader/base/hash.hpp"
#include "loader/base/index.hpp"
#include "loader/base/registry.hpp"
#include "loader/sample/field.hpp"
#include "loader/sample/part.hpp"
#include "loader/storage/storage.hpp"

namespace loaderd::shards {

// Raise it with any change to what a scan finds or how Contents is written.
inline constexpr uint64_t kIndexVersion = 3;

// Stands in the targets for the label of a record that has a fault.
inline constexpr int64_t kUnknownLabel = -1;

// The most zeros that an archiver pads its output with. More are what a download left unwritten.
inline constexpr uint64_t kMaxPaddingBytes = 1 << 20;

// Reads a shard from front to back, with few system calls for small records.
class Scanner {
 public:
  Scanner(const Object& file, std::atomic<float>& fraction_done)
      : file_(file), size_(file.size()), fraction_done_(fraction_done) {}

  uint64_t size() const { return size_; }
  // Valid until the next call.
  Bytes read(ByteRange range);
  // As much of the range's start as costs little more than the header before it.
  Bytes read_start(ByteRange range);
  // Throws a data Error unless the file holds all of the record, and it is within the limit.
  void require_whole(ByteRange record) const;

 private:
  const Object& file_;
  uint64_t size_;
  std::atomic<float>& fraction_done_;
  Scratch<uint8_t> buffer_;
  ByteRange buffered_;
};

// What a scan finds in one shard. A list about records is empty, or has one entry for each.
struct Contents {
  std::vector<ByteRange> records;
  std::vector<int64_t> labels;
  // Parts that lie outside their record's range: equally many for each record, in a row.
  std::vector<ByteRange> other_parts;
  bool has_text = false;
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

// An encoded part that the user asks of each record.
struct WantedPart {
  const char* argument;  // the one that asks for it, such as "mask"
  FieldKind kind;
  Value selector;  // that argument's value: what the format knows the part by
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

  // Gives `parts` their bytes and names: first the wanted ones, then the text or the float32 label
  // array if the scan found one.
  virtual void read(const Object& shard, ByteRange record, std::span<const ByteRange> other_parts,
                    std::span<Part> parts) const = 0;
};

// Each becomes a dataset of the same name. If its records have named parts, one of its parameters
// is `image`, and the dataset gains those that name the parts of every other modality.
struct FormatKind {
  static constexpr const char* kKey = "dataset";

  std::string name;
  const char* summary;
  Parameters parameters;
  std::unique_ptr<Format> (*make)(const Value& arguments, std::span<const WantedPart> wanted);
};
using FormatRegistration = Registry<FormatKind>::Registration;

template <class T>
std::unique_ptr<Format> make_format(const Value& arguments, std::span<const WantedPart> wanted) {
  return std::make_unique<T>(arguments, wanted);
}

// Scans, and throws if no record can be read.
Contents scan(const Format& format, const Object& shard, std::atomic<float>& fraction_done);

}  // namespace loaderd::shards
