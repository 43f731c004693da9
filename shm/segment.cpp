#include "shm/segment.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <boost/interprocess/mapped_region.hpp>
#include <cerrno>
#include <string>

#include "shm/inheritance.hpp"
#include "shm/memory.hpp"

namespace loaderd::shm {
namespace {

namespace ipc = boost::interprocess;

constexpr size_t kMebibyte = size_t{1} << 20;
// The kernel answers a shortage of memfd pages by killing a process, so large requests ask first.
constexpr size_t kCheckedBytes = kMebibyte;
// A signal undoes an unfinished fallocate, so long ones go in pieces.
constexpr size_t kReserveStepBytes = 4 * kMebibyte;
constexpr size_t kChunkBytes = size_t{128} << 10;

std::string mebibytes(size_t bytes) {
  return std::to_string((bytes + kMebibyte - 1) / kMebibyte) + " MiB";
}

struct Mappable {
  int descriptor;
  ipc::mapping_handle_t get_mapping_handle() const { return {descriptor, false}; }
};

}  // namespace

Segment Segment::create(const char* label) {
  return Segment(Descriptor(memfd_create(label, MFD_CLOEXEC), "create shared memory"));
}

size_t Segment::size() const {
  struct stat status{};
  if (fstat(descriptor(), &status) != 0) throw_errno("measure shared memory");
  return status.st_size;
}

void Segment::reserve(size_t begin, size_t end) const {
  const std::string action = "reserve " + mebibytes(end - begin) + " of shared memory";
  // Past this limit the kernel would send SIGXFSZ.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && end > limit.rlim_cur) {
    errno = EFBIG;
    throw_errno(action + " under this `ulimit -f`");
  }
  if (end - begin >= kCheckedBytes) {
    if (const size_t available = available_memory(); end - begin > available) {
      errno = ENOMEM;
      throw_errno(action + " with " + mebibytes(available) + " available");
    }
  }
  while (begin < end) {
    const size_t step = std::min(end - begin, kReserveStepBytes);
    if (fallocate(descriptor(), 0, static_cast<off_t>(begin), static_cast<off_t>(step)) == 0) {
      begin += step;
    } else if (errno != EINTR) {
      throw_errno(action);
    }
  }
}

Mapping::Mapping(const Segment& segment, size_t size)
    : size_(size), prepared_chunks_(size / kChunkBytes + 1) {
  try {
    region_ = std::make_unique<ipc::mapped_region>(Mappable{segment.descriptor()}, ipc::read_write,
                                                   0, size);
  } catch (const ipc::interprocess_exception& error) {
    errno = error.get_native_error();
    throw_errno("map " + mebibytes(size) + " of shared memory");
  }
  data_ = static_cast<uint8_t*>(region_->get_address());
  track_mapping(this);
}

Mapping::~Mapping() { untrack_mapping(this); }

void Mapping::prepare_write(size_t offset, size_t bytes) {
  if (bytes < kChunkBytes) return;
  for (size_t chunk = offset / kChunkBytes; chunk * kChunkBytes < offset + bytes; ++chunk) {
    if (prepared_chunks_[chunk]) continue;
    prepared_chunks_[chunk] = true;
    // Only a hint: where it fails, past the segment's end or before Linux 5.14, faults do the work.
    const size_t begin = chunk * kChunkBytes;
    madvise(data_ + begin, std::min(kChunkBytes, size_ - begin), MADV_POPULATE_WRITE);
  }
}

}  // namespace loaderd::shm
