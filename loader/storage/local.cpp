// Files on this machine, or mounted on it.

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <thread>
#include <utility>

#include "loader/base/hash.hpp"
#include "loader/base/interruption.hpp"
#include "loader/storage/errors.hpp"
#include "loader/storage/storage.hpp"

namespace loaderd {
namespace {

using std::chrono::nanoseconds;

// No shorter than the step of the kernel's clock for file times.
constexpr std::chrono::milliseconds kFileTimeStep(10);

// O_NONBLOCK, so that a pipe with a photo's name is refused and not waited for.
int open_for_reading(const std::string& path) {
  return TEMP_FAILURE_RETRY(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

struct stat measure(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) fail_with_errno("measure the file");
  if (!S_ISREG(status.st_mode)) fail(ErrorKind::data, "it is not a regular file");
  return status;
}

Bytes read_range(int descriptor, uint64_t offset, uint64_t bytes, Scratch<uint8_t>& buffer) {
  if (bytes > kMaxRecordBytes) {
    fail(ErrorKind::data, "its {} bytes are past the limit of {} a sample", bytes, kMaxRecordBytes);
  }
  uint8_t* data = buffer.reserve(bytes);
  for (uint64_t done = 0; done < bytes;) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(descriptor, data + done, bytes - done, offset + done));
    if (count < 0) fail_with_errno("read the file");
    // Every read lies within a size that was measured, so the file is not at fault.
    if (count == 0) {
      fail(ErrorKind::storage, "the file has shrunk, or was read short, at byte {}", offset + done);
    }
    done += count;
  }
  return {data, bytes};
}

nanoseconds time_of(timespec time) {
  return std::chrono::seconds(time.tv_sec) + nanoseconds(time.tv_nsec);
}

// The status time catches a copy that keeps the other.
uint64_t stamp_of(const struct stat& status) {
  Hash hash;
  hash.add(status.st_size).add(time_of(status.st_mtim).count());
  return hash.add(time_of(status.st_ctim).count()).value();
}

class File final : public Object {
 public:
  explicit File(std::string path)
      : path_(std::move(path)), descriptor_(with_retries([&] {
          const int descriptor = open_for_reading(path_);
          if (descriptor < 0) fail_with_errno("open the file");
          return descriptor;
        })) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() override { close(descriptor_); }

  const std::string& address() const override { return path_; }
  uint64_t size() const override { return status().st_size; }
  uint64_t stamp() const override { return stamp_of(status()); }

  uint64_t settled_stamp() const override {
    const struct stat now = status();
    const auto age = std::chrono::system_clock::now().time_since_epoch() - time_of(now.st_ctim);
    if (age >= nanoseconds(0) && age < kFileTimeStep) {
      std::this_thread::sleep_for(kFileTimeStep - age);
    }
    return stamp_of(now);
  }

  Bytes read(ByteRange range, Scratch<uint8_t>& buffer) const override {
    return with_reopening(
        [&] { return read_range(descriptor_, range.offset, range.bytes, buffer); });
  }

  Bytes read_all(Scratch<uint8_t>& buffer) const override {
    return with_reopening(
        [&] { return read_range(descriptor_, 0, measure(descriptor_).st_size, buffer); });
  }

  void read_ahead(ByteRange range) const override {
    posix_fadvise(descriptor_, range.offset, range.bytes, POSIX_FADV_WILLNEED);
  }

 private:
  // A descriptor that network storage calls stale never recovers.
  template <class Action>
  std::invoke_result_t<Action> with_reopening(const Action& action) const {
    bool has_failed = false;
    return with_retries([&] {
      if (std::exchange(has_failed, true)) {
        if (const int fresh = open_for_reading(path_); fresh >= 0) {
          dup3(fresh, descriptor_, O_CLOEXEC);
          close(fresh);
        }
      }
      return action();
    });
  }

  struct stat status() const {
    return with_reopening([&] { return measure(descriptor_); });
  }

  std::string path_;
  int descriptor_;
};

bool is_folder(const std::string& parent, const dirent& entry) {
  if (entry.d_type != DT_LNK && entry.d_type != DT_UNKNOWN) return entry.d_type == DT_DIR;
  // A broken link counts as a file, so that it is reported when it is read and not lost here.
  const auto status = status_of(formatted("{}/{}", parent, entry.d_name));
  return status && S_ISDIR(status->st_mode);
}

Entries list_once(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder) fail_with_errno("list the folder", path);
  Entries entries;
  for (;;) {
    Interruption::check();
    errno = 0;
    const dirent* entry = readdir(folder.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    (is_folder(path, *entry) ? entries.folders : entries.files).emplace_back(name);
  }
  if (errno != 0) fail_with_errno("list the folder", path);
  return entries;
}

class Local final : public Storage {
 public:
  std::unique_ptr<Object> open(const std::string& path) const override {
    return std::make_unique<File>(path);
  }

  Entries list(const std::string& folder) const override {
    return with_retries([&] { return list_once(folder); });
  }

  std::string identify(const std::string& folder) const override {
    return with_retries([&] {
      struct stat status{};
      if (stat(folder.c_str(), &status) != 0) fail_with_errno("list the folder", folder);
      return formatted("{}:{}", status.st_dev, status.st_ino);
    });
  }
};

const Local local;
const Storage::Registration registration("", local);

}  // namespace
}  // namespace loaderd
