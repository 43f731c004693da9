#pragma once

#include "loader/points/cloud.hpp"

// A file is a row of numbers for each point: x, y, z, then its features. A point with no features
// gets a single 1, as sparse convolutions need an input. Failures are data Errors.
namespace loaderd::points {

inline constexpr size_t kMaxColumns = 4096;

void read_npy(Bytes file, Cloud& cloud);
// Little-endian float32 values with no header, as KITTI's and nuScenes' are.
void read_bin(Bytes file, size_t columns, Cloud& cloud);

}  // namespace loaderd::points
