#pragma once

#include <cstdint>
#include <string>

#include "loader/bytes.hpp"

namespace loaderd {

// The most bytes in one sample's file or record.
inline constexpr uint64_t kMaxRecordBytes = uint64_t{1} << 30;

// An open file that is read by position, so that processes never share an offset. Failures are data
// Errors that give the cause and leave the file's name to the caller.
class File {
 public:
  explicit File(const std::string& path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  uint64_t size() const;
  Bytes read(uint64_t offset, uint64_t bytes, Scratch<uint8_t>& buffer) const;
  Bytes read_all(Scratch<uint8_t>& buffer) const { return read(0, size(), buffer); }
  // Starts a read into the page cache. No `bytes` means all that follow `offset`.
  void read_ahead(uint64_t offset, uint64_t bytes) const;

 private:
  int descriptor_;
};

}  // namespace loaderd
