#include "loader/base/hash.hpp"

#include <xxhash.h>

#include "loader/base/formatted.hpp"

#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

namespace loaderd {

Hash& Hash::add(Bytes bytes) {
  value_ = XXH3_64bits_withSeed(bytes.data(), bytes.size(), value_);
  return *this;
}

std::string to_hex(uint64_t hash) { return formatted("{:016x}", hash); }

}  // namespace loaderd
