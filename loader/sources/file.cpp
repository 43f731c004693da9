#include "loader/sources/file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <thread>
#include <utility>

#include "loader/hash.hpp"
#include "loader/sources/storage_errors.hpp"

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

}  // namespace

// A descriptor that network storage calls stale never recovers.
template <class Action>
auto File::with_reopening(const Action& action) const {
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

File::File(std::string path)
    : path_(std::move(path)), descriptor_(with_retries([&] {
        const int descriptor = open_for_reading(path_);
        if (descriptor < 0) fail_with_errno("open the file");
        return descriptor;
      })) {}

File::~File() { close(descriptor_); }

uint64_t File::size() const {
  return with_reopening([&] { return measure(descriptor_).st_size; });
}

uint64_t File::stamp() const {
  return with_reopening([&] { return stamp_of(measure(descriptor_)); });
}

uint64_t File::settled_stamp() const {
  const struct stat status = with_reopening([&] { return measure(descriptor_); });
  const auto age = std::chrono::system_clock::now().time_since_epoch() - time_of(status.st_ctim);
  if (age >= nanoseconds(0) && age < kFileTimeStep) {
    std::this_thread::sleep_for(kFileTimeStep - age);
  }
  return stamp_of(status);
}

Bytes File::read(uint64_t offset, uint64_t bytes, Scratch<uint8_t>& buffer) const {
  return with_reopening([&] { return read_range(descriptor_, offset, bytes, buffer); });
}

Bytes File::read_all(Scratch<uint8_t>& buffer) const {
  return with_reopening(
      [&] { return read_range(descriptor_, 0, measure(descriptor_).st_size, buffer); });
}

void File::read_ahead(uint64_t offset, uint64_t bytes) const {
  posix_fadvise(descriptor_, offset, bytes, POSIX_FADV_WILLNEED);
}

}  // namespace loaderd
