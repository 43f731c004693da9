#include "loader/sources/open_files.hpp"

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
  return std::min(limit.rlim_cur / kShareOfLimit, kMaxOpenFiles);
}

}  // namespace

void OpenFiles::read_ahead(const std::string& path, uint64_t offset, uint64_t bytes) {
  // Shuffled reads favour no file, so there is no better one to close.
  if (!files_.contains(path) && files_.size() >= capacity()) files_.clear();
  files_.try_emplace(path, open(path)).first->second->read_ahead(offset, bytes);
}

std::shared_ptr<const File> OpenFiles::open(const std::string& path) const {
  const auto found = files_.find(path);
  return found == files_.end() ? std::make_shared<File>(path) : found->second;
}

Bytes OpenFiles::read_and_close(const std::string& path, Scratch<uint8_t>& buffer) {
  const std::shared_ptr<const File> file = open(path);
  files_.erase(path);
  return file->read_all(buffer);
}

}  // namespace loaderd
