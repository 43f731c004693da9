#include "loader/plan/sharding.hpp"

#include <algorithm>

namespace loaderd {

bool Sharding::has_step(uint64_t position) const {
  return position < length && (!drop_last || length - position >= batch_size * world_size);
}

Share Sharding::share(uint64_t position) const {
  const uint64_t taken = std::min(length - position, batch_size * world_size);
  const uint64_t each = taken / world_size;
  const uint64_t extra = taken % world_size;
  const uint64_t step_end = position + taken;
  if (rank >= taken && pad) {
    return {position + rank % taken, 1, static_cast<uint32_t>(rank / taken), step_end};
  }
  return {position + rank * each + std::min(rank, extra), each + (rank < extra ? 1 : 0), 0,
          step_end};
}

uint64_t Sharding::steps() const {
  const uint64_t full = length / (batch_size * world_size);
  const uint64_t rest = full * batch_size * world_size;
  return full + (has_step(rest) && share(rest).count > 0 ? 1 : 0);
}

uint64_t Sharding::steps_before(uint64_t position) const {
  return (position + batch_size * world_size - 1) / (batch_size * world_size);
}

}  // namespace loaderd
