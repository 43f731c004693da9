#include "loader/plan/sharding.hpp"

#include <algorithm>

namespace loaderd {

Share::Row Share::row(uint64_t number) const {
  const uint64_t offset = first + number - step_start;
  const uint64_t taken = step_end - step_start;
  return {step_start + offset % taken, static_cast<uint32_t>(offset / taken)};
}

uint64_t Share::padding() const {
  return first + count - std::clamp(step_end, first, first + count);
}

bool Sharding::has_step(uint64_t position) const {
  return position < length && (!drop_last || length - position >= batch_size * world_size);
}

Share Sharding::share(uint64_t position) const {
  const uint64_t taken = std::min(length - position, batch_size * world_size);
  const uint64_t each = taken / world_size;
  const uint64_t extra = taken % world_size;
  const uint64_t step_end = position + taken;
  if (extra > 0 && (pad == Pad::equal_shares || (pad == Pad::starved_ranks && each == 0))) {
    return {position + rank * (each + 1), each + 1, position, step_end};
  }
  return {position + rank * each + std::min(rank, extra), each + (rank < extra ? 1 : 0), position,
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
