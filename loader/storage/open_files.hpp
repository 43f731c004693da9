#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "loader/storage/storage.hpp"

namespace loaderd {

// The files that a worker will read again. They stay open, up to a share of the descriptor limit,
// because on network storage each opening waits for the server.
class OpenFiles {
 public:
  // Valid until the next call.
  const Object& open(const std::string& address);
  // For a file that is one sample, and so need not stay open.
  Bytes read_and_close(const std::string& address, Scratch<uint8_t>& buffer);
  void close(const std::string& address) { files_.erase(address); }
  void close_all() { files_.clear(); }

 private:
  std::unordered_map<std::string, std::unique_ptr<const Object>> files_;
};

}  // namespace loaderd
