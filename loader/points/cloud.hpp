#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "loader/base/bytes.hpp"

namespace loaderd::points {

inline constexpr size_t kAxes = 3;
// Doubles, because a survey's coordinates are millions of metres and its voxels centimetres.
using Point = std::array<double, kAxes>;
using Voxel = std::array<int32_t, kAxes>;

// One sample, with the memory that the next one reuses.
struct Cloud {
  std::vector<Point> points;
  std::vector<float> features;  // a row for each point
  size_t feature_count = 0;
  bool from_float32 = false;

  // For voxelising.
  Scratch<Voxel> voxels;
  Scratch<uint8_t> sort_keys;
  std::vector<float> spare_features;
};

}  // namespace loaderd::points
