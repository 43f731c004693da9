#pragma once

#include <optional>
#include <string>

#include "loader/base/bytes.hpp"
#include "loader/sample/field.hpp"

namespace loaderd {

// One piece of a sample as it is stored: an encoded file, or the elements of an array. A worker
// keeps its Parts from sample to sample, and so reuses their memory.
struct Part {
  Bytes bytes;       // in `buffer`, in another part's, or in the index
  std::string name;  // its path, its extension or its key
  Scratch<uint8_t> buffer;
  // Of an image that is given as pixels: height, width and channels, or else channels first.
  std::optional<Shape> shape;
  bool channels_last = true;
};

}  // namespace loaderd
