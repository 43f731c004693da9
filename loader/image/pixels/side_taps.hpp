#pragma once

#include <cstdint>

#include "loader/base/bytes.hpp"
#include "loader/image/pixels/geometry.hpp"

namespace loaderd {

// What a Warp does along one side: `source` pixels become `resized`, of which `count` are kept
// from `start` on.
struct Side {
  int source = 0;
  int resized = 0;
  Filter filter = Filter::bilinear;
  int start = 0;
  int count = 0;
  bool reversed = false;
};

// The source pixels and weights of each output along one side, packed for the vector target in use.
// Every output has the same number of taps; those that its filter does not reach weigh nothing.
struct SideTaps {
  void plan(const Side& side);

  // The outputs depend on `source_count` pixels from `source_start` on.
  int source_start = 0;
  int source_count = 0;
  // The last output is repeated up to a whole vector of bytes.
  int padded_outputs = 0;
  int taps = 0;
  int groups = 0;
  // Each output's first tap, counted from `source_start`.
  Scratch<int32_t> first;
  // Indexed by vector of outputs, group, digit and lane (see weighted_sum-inl.hpp).
  Scratch<int32_t> digits;
};

}  // namespace loaderd
