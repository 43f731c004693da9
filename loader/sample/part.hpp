#pragma once

#include <string>

#include "loader/base/bytes.hpp"

namespace loaderd {

// One piece of a sample as it is stored: an encoded file, or the elements of an array. A worker
// keeps its Parts from sample to sample, and so reuses their memory.
struct Part {
  Bytes bytes;       // in `buffer`, in another part's, or in the index
  std::string name;  // its path, its extension or its key
  Scratch<uint8_t> buffer;
};

}  // namespace loaderd
