#pragma once

#include <cstdint>
#include <string>

#include "loader/bytes.hpp"

namespace loaderd {

// The most bytes in one sample's file or record.
inline constexpr uint64_t kMaxRecordBytes = uint64_t{1} << 30;

// An open file that is read by position, so that processes never share an offset. Failures are
// Errors that give the cause and leave the file's name to the caller. Those of the storage are
// retried first.
class File {
 public:
  explicit File(std::string path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::string& path() const { return path_; }
  uint64_t size() const;
  // Changes with any write to the file, and also when it is only touched.
  uint64_t stamp() const;
  // The same, once no further write could leave it as it is.
  uint64_t settled_stamp() const;
  Bytes read(uint64_t offset, uint64_t bytes, Scratch<uint8_t>& buffer) const;
  Bytes read_all(Scratch<uint8_t>& buffer) const;
  // Starts a read into the page cache. No `bytes` means all that follow `offset`.
  void read_ahead(uint64_t offset, uint64_t bytes) const;

 private:
  template <class Action>
  auto with_reopening(const Action& action) const;

  std::string path_;
  int descriptor_;
};

}  // namespace loaderd
