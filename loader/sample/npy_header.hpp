#pragma once

#include <string_view>
#include <vector>

#include "loader/base/bytes.hpp"

namespace loaderd {

// A NumPy file of format version 1, 2 or 3.
struct NpyFile {
  static bool begins(Bytes file);
  // Throws a data Error.
  static NpyFile parse(Bytes file);

  std::string_view type;  // such as "<f4"
  bool fortran_order;
  std::vector<uint64_t> shape;
  Bytes data;
};

}  // namespace loaderd
