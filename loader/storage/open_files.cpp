#include "loader/storage/open_files.hpp"

#include <sys/resource.h>

#include <algorithm>

namespace loaderd {
namespace {

// With no workers the descriptors are the trainer's, which may have several loaders.
constexpr rlim_t kShareOfLimit = 16;
constexpr rlim_t kMaxOpenFiles = 2048;

size_t capacity() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<rlim_t>(limit.rlim_cur / kShareOfLimit, 1, kMaxOpenFiles);
}

}  // namespace

const Object& OpenFiles::open(const std::string& address) {
  if (const auto found = files_.find(address); found != files_.end()) return *found->second;
  // Shuffled reads favour no file, so there is no better one to close.
  if (files_.size() >= capacity()) files_.erase(files_.begin());
  return *files_.emplace(address, open_object(address)).first->second;
}

Bytes OpenFiles::read_and_close(const std::string& address, Scratch<uint8_t>& buffer) {
  const auto kept = files_.extract(address);
  return kept ? kept.mapped()->read_all(buffer) : open_object(address)->read_all(buffer);
}

}  // namespace loaderd
