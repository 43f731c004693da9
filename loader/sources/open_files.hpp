#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "loader/sources/file.hpp"

namespace loaderd {

// The files that a worker has read ahead in. They stay open, up to a share of the descriptor limit,
// because on network storage each opening waits for the server.
class OpenFiles {
 public:
  // As File::read_ahead.
  void read_ahead(const std::string& path, uint64_t offset = 0, uint64_t bytes = 0);
  // For a file that holds many samples. It is opened if it is not among these.
  std::shared_ptr<const File> open(const std::string& path) const;
  // For a file that is one sample, and so need not stay open.
  Bytes read_and_close(const std::string& path, Scratch<uint8_t>& buffer);

 private:
  std::unordered_map<std::string, std::shared_ptr<const File>> files_;
};

}  // namespace loaderd
