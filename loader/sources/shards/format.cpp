#include "loader/sources/shards/format.hpp"

#include <algorithm>

#include "loader/base/interruption.hpp"

namespace loaderd::shards {
namespace {

constexpr uint64_t kWindowBytes = 8 << 10;
// So many in a row mean a wrong argument, which should not wait for the end of a long scan.
constexpr size_t kMaxLeadingFaults = 100;

}  // namespace

Bytes Scanner::read(ByteRange range) {
  if (range.offset < buffered_.offset || range.end() > buffered_.end()) {
    Interruption::check();
    const uint64_t available = size_ - std::min(range.offset, size_);
    const uint64_t bytes = std::max(range.bytes, std::min(kWindowBytes, available));
    buffered_ = {};
    buffered_ = {range.offset, file_.read({range.offset, bytes}, buffer_).size()};
    const float fraction = static_cast<float>(range.offset) / static_cast<float>(size_ + 1);
    if (fraction > fraction_done_) fraction_done_.store(fraction, std::memory_order_relaxed);
  }
  return {buffer_.data() + (range.offset - buffered_.offset), range.bytes};
}

Bytes Scanner::read_start(ByteRange range) {
  return read({range.offset, std::min(range.bytes, kWindowBytes / 2)});
}

void Scanner::require_whole(ByteRange record) const {
  if (record.bytes > kMaxRecordBytes) {
    fail(ErrorKind::data, "the record at byte {} is past the limit of {} bytes a sample",
         record.offset, kMaxRecordBytes);
  }
  if (record.end() > size_) {
    fail(ErrorKind::data, "the record at byte {} is cut short: the file ends at byte {}",
         record.offset, size_);
  }
}

void Contents::add_fault(const std::string& cause) {
  if (faulty.empty()) {
    first_fault = formatted("the record at byte {}: {}", records.back().offset, cause);
  }
  faulty.push_back(records.size() - 1);
  faults.add(cause);
  if (faulty.size() == records.size() && faulty.size() == kMaxLeadingFaults) {
    throw Error(ErrorKind::data, first_fault);
  }
}

Contents scan(const Format& format, const Object& shard, std::atomic<float>& fraction_done) {
  Scanner scanner(shard, fraction_done);
  Contents contents;
  if (scanner.size() > 0) format.scan(scanner, contents);
  if (!contents.faulty.empty() && contents.faulty.size() == contents.records.size()) {
    throw Error(ErrorKind::data, contents.first_fault);
  }
  return contents;
}

}  // namespace loaderd::shards
