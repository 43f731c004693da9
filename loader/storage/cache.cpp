#include "loader/storage/cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <filesystem>

#include "loader/base/error.hpp"
#include "loader/base/hash.hpp"

namespace loaderd {
namespace {

namespace fs = std::filesystem;

constexpr const char* kEntryExtension = "index";

struct EntryHeader {
  uint64_t stamp;
  uint64_t checksum;
};

fs::path choose_folder() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return fs::path(value == nullptr ? "" : value);
  };
  if (const fs::path own = variable("LOADERD_CACHE"); !own.empty()) return fs::absolute(own);
  if (const fs::path all = variable("XDG_CACHE_HOME"); all.is_absolute()) return all / "loaderd";
  return "/" / variable("HOME") / ".cache/loaderd";
}

// Private, since it holds copies of data that others may not be allowed to read.
bool make_folder(const std::string& folder) {
  std::error_code ignored;
  fs::create_directories((fs::path(folder) / "").parent_path().parent_path(), ignored);
  return mkdir(folder.c_str(), S_IRWXU) == 0 || errno == EEXIST;
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace

Cache::Cache() : folder_(choose_folder()) {}

std::string Cache::path(uint64_t key, const char* extension) const {
  return formatted("{}/{}.{}", folder_, to_hex(key), extension);
}

std::optional<std::vector<uint8_t>> Cache::load(uint64_t key, uint64_t stamp) const {
  const Stream entry(fopen(path(key, kEntryExtension).c_str(), "re"), fclose);
  struct stat status{};
  EntryHeader header{};
  if (!entry || fstat(fileno(entry.get()), &status) != 0 ||
      fread(&header, sizeof header, 1, entry.get()) != 1 || header.stamp != stamp) {
    return std::nullopt;
  }
  std::vector<uint8_t> bytes(status.st_size - sizeof header);
  if (bytes.empty() || fread(bytes.data(), bytes.size(), 1, entry.get()) != 1 ||
      Hash().add(bytes).value() != header.checksum) {
    return std::nullopt;
  }
  return bytes;
}

Claim::Claim(const Cache& cache, uint64_t key, bool wait) : cache_(cache), key_(key) {
  if (!make_folder(cache.folder())) return;
  lock_file_.reset(fopen((cache.folder() + "/lock").c_str(), "ae"));
  if (!lock_file_) return;
  exclusive_ = set_lock(wait ? F_OFD_SETLKW : F_OFD_SETLK, F_WRLCK) == 0;
  refused_ = !exclusive_ && !wait && (errno == EAGAIN || errno == EACCES);
}

// Closing is not enough, because a child forked meanwhile shares the lock.
Claim::~Claim() {
  if (exclusive_) set_lock(F_OFD_SETLK, F_UNLCK);
}

// One byte of the lock file stands for each key. The kernel frees it if its holder dies.
int Claim::set_lock(int command, int type) const {
  struct flock range{.l_type = static_cast<int16_t>(type),
                     .l_whence = SEEK_SET,
                     .l_start = static_cast<off_t>(key_ % INT32_MAX),
                     .l_len = 1};
  return TEMP_FAILURE_RETRY(fcntl(fileno(lock_file_.get()), command, &range));
}

void Claim::store(uint64_t stamp, Bytes bytes) const {
  const EntryHeader header{stamp, Hash().add(bytes).value()};
  Draft draft(*this, kEntryExtension, bytes.size());
  draft.write(bytes_of(std::span(&header, 1)));
  draft.write(bytes);
  draft.commit();
}

// Under a lock the name is fixed, so a draft that a killed process left is written over. The host
// is in it because some network file systems lock only within one.
Draft::Draft(const Claim& claim, const char* extension, uint64_t least_bytes)
    : cache_(claim.cache_),
      final_path_(cache_.path(claim.key_, extension)),
      path_(formatted("{}.{}.{}.part", final_path_, host_name(), claim.exclusive_ ? 0 : gettid())) {
  require(make_folder(cache_.folder()));
  // Some network file systems report no size at all.
  if (struct statvfs disk{}; statvfs(cache_.folder().c_str(), &disk) == 0 && disk.f_blocks > 0) {
    errno = ENOSPC;
    require(disk.f_bfree * disk.f_frsize >= least_bytes);
  }
  stream_.reset(fopen(path_.c_str(), "we"));
  require(stream_ != nullptr);
}

Draft::~Draft() {
  if (!path_.empty()) unlink(path_.c_str());
}

void Draft::write(Bytes bytes) {
  require(fwrite(bytes.data(), 1, bytes.size(), stream_.get()) == bytes.size());
}

void Draft::sync() { require(fflush(stream_.get()) == 0 && fsync(fileno(stream_.get())) == 0); }

void Draft::commit() {
  require(fclose(stream_.release()) == 0 && rename(path_.c_str(), final_path_.c_str()) == 0);
  path_.clear();
}

void Draft::require(bool succeeded) const {
  if (succeeded) return;
  fail(ErrorKind::resource,
       "cannot write in the cache folder {}: {}; set LOADERD_CACHE to another folder",
       cache_.folder(), std::generic_category().message(errno));
}

}  // namespace loaderd
