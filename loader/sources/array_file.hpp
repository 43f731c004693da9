#pragma once

#include <string>
#include <vector>

#include "loader/base/bytes.hpp"

namespace loaderd {

inline constexpr uint64_t kMaxArrayBytes = uint64_t{16} << 30;

// The whole numbers in a .npy file, or in an idx file as MNIST's. Either may be gzipped.
struct StoredArray {
  // The result points into `file` or `unpacked`. Throws a data Error.
  static StoredArray parse(Bytes file, Scratch<uint8_t>& unpacked);
  int64_t at(size_t number) const;

  std::vector<int64_t> shape;
  size_t element_bytes = 1;
  bool is_signed = false;
  bool is_big_endian = false;
  Bytes data;
};

}  // namespace loaderd
