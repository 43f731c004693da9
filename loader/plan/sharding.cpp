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
  if (groups.size > 0) return position < (drop_last ? groups.whole_end : length);
  return position < length && (!drop_last || length - position >= batch_size * world_size);
}

Share Sharding::share(uint64_t position) const {
  const uint64_t end = groups.size > 0 ? groups.end_of(position) : length;
  const uint64_t taken = std::min(end - position, batch_size * world_size);
  const uint64_t each = taken / world_size;
  const uint64_t extra = taken % world_size;
  const uint64_t step_end = position + taken;
  if (extra > 0 && (pad == Pad::equal_shares || (pad == Pad::starved_ranks && each == 0))) {
    return {position + rank * (each + 1), each + 1, position, step_end};
  }
  return {position + rank * each + std::min(rank, extra), each + (rank < extra ? 1 : 0), position,
          step_end};
}

uint64_t Sharding::steps(uint64_t from) const {
  if (groups.size > 0) return steps_between(from, drop_last ? groups.whole_end : length);
  const uint64_t full = (length - std::min(from, length)) / (batch_size * world_size);
  const uint64_t rest = from + full * batch_size * world_size;
  return full + (has_step(rest) && share(rest).count > 0 ? 1 : 0);
}

uint64_t Sharding::steps_before(uint64_t position) const { return steps_between(0, position); }

uint64_t Sharding::steps_between(uint64_t from, uint64_t to) const {
  const auto steps_for = [step = batch_size * world_size](uint64_t count) {
    return (count + step - 1) / step;
  };
  if (groups.size == 0) return steps_for(to - from);
  uint64_t steps = 0;
  for (to = std::min(to, length); from < to;) {
    const bool begins_whole = from < groups.whole_end && from % groups.size == 0;
    const uint64_t whole = begins_whole ? (std::min(to, groups.whole_end) - from) / groups.size : 0;
    const uint64_t end = whole > 0 ? from + whole * groups.size : std::min(to, groups.end_of(from));
    steps += whole > 0 ? whole * steps_for(groups.size) : steps_for(end - from);
    from = end;
  }
  return steps;
}

}  // namespace loaderd
