#pragma once

#include <memory>
#include <string>
#include <vector>

#include "loader/base/bytes.hpp"

// Where bytes lie. Failures are Errors that give the cause and leave an object's address to the
// caller. Those of the storage itself are retried first.
namespace loaderd {

// The most bytes in one sample's file or record.
inline constexpr uint64_t kMaxRecordBytes = uint64_t{1} << 30;

struct ByteRange {
  uint64_t offset = 0;
  uint64_t bytes = 0;

  uint64_t end() const { return offset + bytes; }
};

// An open file. It is read by position, so that processes never share an offset.
class Object {
 public:
  virtual ~Object() = default;

  virtual const std::string& address() const = 0;
  virtual uint64_t size() const = 0;
  // Changes with any write to the object, and perhaps when it is only touched.
  virtual uint64_t stamp() const = 0;
  // The same, once no further write could leave it as it is.
  virtual uint64_t settled_stamp() const { return stamp(); }
  virtual Bytes read(ByteRange range, Scratch<uint8_t>& buffer) const = 0;
  virtual Bytes read_all(Scratch<uint8_t>& buffer) const = 0;
  // Starts on a read that will follow. No `bytes` means all from the offset on.
  virtual void read_ahead(ByteRange range) const = 0;
};

// A folder's entries, in any order. Links are followed.
struct Entries {
  std::vector<std::string> folders;
  std::vector<std::string> files;
};

class Storage {
 public:
  // The storage of the addresses that begin with `scheme` and "://". Paths have the scheme "".
  struct Registration {
    Registration(const char* scheme, const Storage& storage);
  };
  // Throws an argument Error if none is registered for the address.
  static const Storage& of(std::string_view address);

  virtual ~Storage() = default;
  virtual std::unique_ptr<Object> open(const std::string& address) const = 0;
  virtual Entries list(const std::string& folder) const = 0;
  // The same for all the addresses of one folder.
  virtual std::string identify(const std::string& folder) const { return folder; }
};

inline std::unique_ptr<Object> open_object(const std::string& address) {
  return Storage::of(address).open(address);
}

}  // namespace loaderd
