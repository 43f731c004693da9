#pragma once

#include <memory>
#include <span>
#include <vector>

#include "loader/plan/interleave.hpp"
#include "loader/plan/plan.hpp"

namespace loaderd {

// An endless order of one dataset's indices. They are in groups, each of which has its share of the
// turns and is used up, in a fresh order, before it repeats.
class Rotation {
 public:
  // All the indices below `size`, as one group.
  explicit Rotation(uint64_t size);
  // `members` lists the groups one after another, and outlives this.
  Rotation(std::span<const uint64_t> members, std::span<const uint64_t> group_ends,
           std::span<const double> weights);

  // Fills in the key's index and visit.
  Key at(Key key, Turn turn) const;

 private:
  std::span<const uint64_t> members_;  // empty if each is its own number
  std::vector<uint64_t> group_ends_;
  Interleave groups_;
};

// One endless stream of several sources, cut into epochs of `length`.
class Mixture final : public Plan {
 public:
  using Sources = std::vector<std::shared_ptr<const Rotation>>;

  Mixture(Sources sources, std::span<const double> weights, uint64_t length)
      : sources_(std::move(sources)), interleave_(weights), length_(length) {}

  uint64_t length() const override { return length_; }
  bool shuffled() const override { return true; }
  Key at(uint64_t seed, uint64_t epoch, uint64_t position) const override;

 private:
  Sources sources_;
  Interleave interleave_;
  uint64_t length_;
};

}  // namespace loaderd
