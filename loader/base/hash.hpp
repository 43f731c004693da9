#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "loader/base/bytes.hpp"

namespace loaderd {

// XXH3 of a sequence of values. Stored in saved states and digests, so it must never change.
class Hash {
 public:
  Hash& add(Bytes bytes);
  Hash& add(std::string_view text) { return add(bytes_of(text)); }
  Hash& add(uint64_t number) { return add(bytes_of(std::span(&number, 1))); }
  uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 0;
};

// Hashes travel through JSON as 16 hexadecimal digits, because many readers round large numbers.
std::string to_hex(uint64_t hash);

}  // namespace loaderd
