#include "loader/sources/shards/tar.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <bit>
#include <clocale>
#include <unordered_map>

namespace loaderd::shards {
namespace {

constexpr uint64_t kBlockBytes = 512;
constexpr uint64_t kEndMarkerBytes = 2 * kBlockBytes;
constexpr uint64_t kUsualRecordBytes = 20 * kBlockBytes;
constexpr size_t kMagicOffset = 257;

// libarchive converts names to the thread's locale. In this one it leaves their bytes alone.
class PlainLocale {
 public:
  PlainLocale() : plain_(newlocale(LC_ALL_MASK, "C", nullptr)), previous_(uselocale(plain_)) {}
  PlainLocale(const PlainLocale&) = delete;
  PlainLocale& operator=(const PlainLocale&) = delete;
  ~PlainLocale() {
    uselocale(previous_);
    freelocale(plain_);
  }

 private:
  locale_t plain_;
  locale_t previous_;
};

// Lets libarchive read the headers and skip the data.
class Reader {
 public:
  explicit Reader(Scanner& shard) : shard_(shard), archive_(archive_read_new(), archive_read_free) {
    if (!archive_) throw std::bad_alloc();
    archive_read_support_format_tar(archive_.get());
    archive_read_set_options(archive_.get(), "read_concatenated_archives");
    check(archive_read_open2(archive_.get(), this, nullptr, read, skip, nullptr), 0);
  }

  // Null at the end. `offset` is where its header should be.
  archive_entry* next(uint64_t offset) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    check(status, offset);
    return status == ARCHIVE_EOF ? nullptr : entry;
  }

  uint64_t data_offset() const { return archive_filter_bytes(archive_.get(), 0); }

 private:
  static la_ssize_t read(archive*, void* self, const void** data) {
    auto& reader = *static_cast<Reader*>(self);
    try {
      const uint64_t bytes = std::min(kBlockBytes, reader.shard_.size() - reader.position_);
      *data = reader.shard_.read({reader.position_, bytes}).data();
      reader.position_ += bytes;
      return bytes;
    } catch (...) {
      reader.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  static la_int64_t skip(archive*, void* self, la_int64_t wanted) {
    auto& reader = *static_cast<Reader*>(self);
    const uint64_t bytes = std::min<uint64_t>(wanted, reader.shard_.size() - reader.position_);
    reader.position_ += bytes;
    return bytes;
  }

  // A warning is about a name's encoding, or an attribute that is of no use here.
  void check(int status, uint64_t offset) const {
    if (failure_) std::rethrow_exception(failure_);
    if (status >= ARCHIVE_OK || status == ARCHIVE_WARN) return;
    const char* cause = archive_error_string(archive_.get());
    fail(ErrorKind::data, "{}the header at byte {} cannot be read ({})",
         offset == 0 ? "it is not a tar file: " : "it is damaged: ", offset,
         cause != nullptr ? cause : "no cause given");
  }

  PlainLocale locale_;
  Scanner& shard_;
  uint64_t position_ = 0;
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

const char* unreadable_as(archive_entry* entry) {
  if (archive_entry_hardlink(entry) != nullptr) return "a link to a file that is not in the shard";
  if (archive_entry_filetype(entry) == AE_IFLNK) return "a symbolic link";
  if (archive_entry_filetype(entry) != AE_IFREG) return "a special file";
  return archive_entry_sparse_count(entry) > 0 ? "a sparse file" : nullptr;
}

// The oldest format has no magic word, only this.
bool has_header_checksum(Bytes header) {
  constexpr size_t kOffset = 148;
  constexpr size_t kBytes = 8;
  uint64_t sum = 0;
  for (size_t at = 0; at < kBlockBytes; ++at) sum += at - kOffset < kBytes ? ' ' : header[at];
  const std::string digits(text_of(header.subspan(kOffset, kBytes)));
  return std::strtoull(digits.c_str(), nullptr, 8) == sum;
}

// In whole blocks. It gives up once they are too many for padding.
uint64_t count_zeros(Scanner& shard, uint64_t offset) {
  uint64_t count = 0;
  while (offset + count < shard.size() && count <= kEndMarkerBytes + kMaxPaddingBytes) {
    const Bytes block =
        shard.read({offset + count, std::min(kBlockBytes, shard.size() - offset - count)});
    if (std::ranges::any_of(block, std::identity())) break;
    count += block.size();
  }
  return count;
}

// Zeros in place of a header end an archive, so a hole in the file would pass for the end of one.
// A real end is the marker, and padding up to a whole record.
// `start` is where the archive began, and moves on if another follows.
void refuse_hole(Scanner& shard, uint64_t offset, uint64_t& start) {
  const uint64_t zeros = count_zeros(shard, offset);
  if (zeros == 0) return;
  const uint64_t padding = zeros - std::min(zeros, kEndMarkerBytes);
  const bool is_last = offset + zeros == shard.size();
  if (padding < kUsualRecordBytes &&
      (is_last || padding == 0 || (offset + zeros - start) % kUsualRecordBytes == 0)) {
    start = offset + zeros;
    return;
  }
  // `tar -b` makes larger records.
  const uint64_t record = std::bit_ceil(padding + 1);
  if (is_last && record <= kMaxPaddingBytes && shard.size() % record == 0) {
    return;
  }
  fail(ErrorKind::data,
       "it has only zeros where a header should be, from byte {}, as an unfinished download or "
       "copy leaves; fetch it again, or pack it anew if the zeros are padding",
       offset);
}

}  // namespace

bool is_tar(Bytes head) {
  return head.size() >= kBlockBytes &&
         (text_of(head).substr(kMagicOffset).starts_with("ustar") || has_header_checksum(head));
}

std::vector<TarMember> list_tar(Scanner& shard, Hash& content) {
  std::vector<TarMember> members;
  std::unordered_map<std::string, size_t> numbers;  // filled only once a hard link needs it
  size_t numbered = 0;
  Reader reader(shard);
  uint64_t start = 0;
  uint64_t end = 0;
  refuse_hole(shard, end, start);
  while (archive_entry* entry = reader.next(end)) {
    const char* name = archive_entry_pathname(entry);
    TarMember member{name != nullptr ? name : "", {reader.data_offset(), 0}, unreadable_as(entry)};
    if (member.unreadable_as == nullptr) member.data.bytes = archive_entry_size(entry);
    shard.require_whole(member.data);
    content.add(shard.read_start(member.data));
    end = round_up(member.data.end(), kBlockBytes);
    // A sparse member's stored size is not known.
    if (archive_entry_sparse_count(entry) == 0) refuse_hole(shard, end, start);
    if (const char* target = archive_entry_hardlink(entry)) {
      for (; numbered < members.size(); ++numbered) numbers[members[numbered].name] = numbered;
      if (const auto found = numbers.find(target); found != numbers.end()) {
        member.data = members[found->second].data;
        member.unreadable_as = members[found->second].unreadable_as;
      }
    }
    if (archive_entry_filetype(entry) != AE_IFDIR) members.push_back(std::move(member));
  }
  if (shard.size() < end + kBlockBytes) {
    fail(ErrorKind::data, "it has no end marker at byte {}: it is cut short, or was never closed",
         end);
  }
  return members;
}

}  // namespace loaderd::shards
