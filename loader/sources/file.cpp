#include "loader/sources/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "loader/error.hpp"

namespace loaderd {
namespace {

[[noreturn]] void fail_with_errno(const char* action) {
  // These say nothing about the file, so they must not get its sample replaced.
  const bool shortage = errno == EMFILE || errno == ENFILE || errno == ENOMEM;
  fail(shortage ? ErrorKind::resource : ErrorKind::data, "cannot {} the file: {}", action,
       std::generic_category().message(errno));
}

}  // namespace

// O_NONBLOCK, so that a pipe with a photo's name is refused and not waited for.
File::File(const std::string& path)
    : descriptor_(TEMP_FAILURE_RETRY(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK))) {
  if (descriptor_ < 0) fail_with_errno("open");
}

File::~File() { close(descriptor_); }

uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_with_errno("measure");
  if (!S_ISREG(status.st_mode)) fail(ErrorKind::data, "it is not a regular file");
  return status.st_size;
}

Bytes File::read(uint64_t offset, uint64_t bytes, Scratch<uint8_t>& buffer) const {
  if (bytes > kMaxRecordBytes) {
    fail(ErrorKind::data, "its {} bytes are past the limit of {} a sample", bytes, kMaxRecordBytes);
  }
  uint8_t* data = buffer.reserve(bytes);
  for (uint64_t done = 0; done < bytes;) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(descriptor_, data + done, bytes - done, offset + done));
    if (count < 0) fail_with_errno("read");
    if (count == 0) fail(ErrorKind::data, "the file is truncated at byte {}", offset + done);
    done += count;
  }
  return {data, bytes};
}

void File::read_ahead(uint64_t offset, uint64_t bytes) const {
  posix_fadvise(descriptor_, offset, bytes, POSIX_FADV_WILLNEED);
}

}  // namespace loaderd
