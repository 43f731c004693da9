#include "loader/plan/mixture.hpp"

#include "rng/permutation.hpp"

namespace loaderd {
namespace {

// The stream starts again after this many samples, so that any epoch number is valid.
constexpr uint64_t kStreamPeriod = uint64_t{1} << 62;

}  // namespace

Rotation::Rotation(uint64_t size) : group_ends_{size}, groups_(std::array{1.0}) {}

Rotation::Rotation(std::span<const uint64_t> members, std::span<const uint64_t> group_ends,
                   std::span<const double> weights)
    : members_(members), group_ends_(group_ends.begin(), group_ends.end()), groups_(weights) {}

Key Rotation::at(Key key, Turn turn) const {
  const auto [group, own] = groups_.at(key.seed, rng::stream_id("groups", key.source), turn);
  const uint64_t first = group == 0 ? 0 : group_ends_[group - 1];
  const uint64_t size = group_ends_[group] - first;
  const uint64_t stream = rng::stream_id("rotation", uint64_t{key.source} << 32 | group);

  const uint64_t pass = own.number / size;
  const uint64_t member = rng::permute(own.number % size, size, key.seed, stream, pass);
  key.index = members_.empty() ? member : members_[first + member];

  // One visit for each earlier pass of this epoch. The first of them may have begun, and come to
  // this member, in the epoch before.
  const uint64_t first_pass = own.epoch_start / size;
  key.visit = pass - first_pass;
  if (pass > first_pass &&
      rng::unpermute(member, size, key.seed, stream, first_pass) < own.epoch_start % size) {
    --key.visit;
  }
  return key;
}

Key Mixture::at(uint64_t seed, uint64_t epoch, uint64_t position) const {
  static const uint64_t stream = rng::stream_id("mixture");
  const uint64_t start = epoch * length_ % kStreamPeriod;
  const auto [source, turn] = interleave_.at(seed, stream, {start + position, start});
  return sources_[source]->at({.seed = seed, .epoch = epoch, .source = source}, turn);
}

}  // namespace loaderd
