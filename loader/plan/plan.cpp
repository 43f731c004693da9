#include "loader/plan/plan.hpp"

#include <algorithm>

#include "rng/permutation.hpp"

namespace loaderd {

uint64_t Groups::end_of(uint64_t position) const {
  return position < whole_end ? (position / size + 1) * size
                              : *std::ranges::upper_bound(short_ends, position);
}

Key EachOnce::at(uint64_t seed, uint64_t epoch, uint64_t position) const {
  static const uint64_t stream = rng::stream_id("shuffle");
  return {seed, epoch, shuffle_ ? rng::permute(position, length_, seed, stream, epoch) : position};
}

}  // namespace loaderd
