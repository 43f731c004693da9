#include "loader/plan/plan.hpp"

#include "rng/permutation.hpp"

namespace loaderd {

Key EachOnce::at(uint64_t seed, uint64_t epoch, uint64_t position) const {
  static const uint64_t stream = rng::stream_id("shuffle");
  return {seed, epoch, shuffle_ ? rng::permute(position, length_, seed, stream, epoch) : position};
}

}  // namespace loaderd
