#include "loader/plan/buckets.hpp"

#include <algorithm>
#include <utility>

#include "rng/permutation.hpp"

namespace loaderd {

BucketOrder::BucketOrder(std::span<const uint64_t> members, std::span<const uint64_t> ends,
                         uint64_t group_size, bool shuffle)
    : members_(members), ends_(ends), shuffle_(shuffle), groups_{group_size} {
  uint64_t start = 0;
  uint64_t left_over = 0;
  for (const uint64_t end : ends) {
    const uint64_t count = end - std::exchange(start, end);
    groups_.whole_end += count - count % group_size;
    whole_ends_.push_back(groups_.whole_end / group_size);
    groups_.short_ends.push_back(left_over += count % group_size);
  }
  for (uint64_t& end : groups_.short_ends) end += groups_.whole_end;
}

Key BucketOrder::at(uint64_t seed, uint64_t epoch, uint64_t position) const {
  const auto shuffled = [&](uint64_t place, uint64_t count, uint64_t stream) {
    return shuffle_ ? rng::permute(place, count, seed, stream, epoch) : place;
  };
  const bool is_whole = position < groups_.whole_end;
  const uint64_t group =
      is_whole ? shuffled(position / groups_.size, whole_ends_.back(), rng::stream_id("groups"))
               : 0;
  const size_t bucket =
      is_whole
          ? std::ranges::upper_bound(whole_ends_, group) - whole_ends_.begin()
          : std::ranges::upper_bound(groups_.short_ends, position) - groups_.short_ends.begin();
  const uint64_t start = bucket == 0 ? 0 : ends_[bucket - 1];
  const uint64_t count = ends_[bucket] - start;
  const uint64_t place =
      is_whole ? (group - (bucket == 0 ? 0 : whole_ends_[bucket - 1])) * groups_.size +
                     position % groups_.size
               : count - (groups_.short_ends[bucket] - position);
  return {seed, epoch, members_[start + shuffled(place, count, rng::stream_id("bucket", bucket))]};
}

}  // namespace loaderd
