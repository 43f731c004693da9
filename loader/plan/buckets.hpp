#pragma once

#include <span>

#include "loader/plan/plan.hpp"

namespace loaderd {

// Every index once, in groups that are each of one bucket. What is left of each bucket comes last.
class BucketOrder final : public Plan {
 public:
  // `members` has the indices bucket by bucket, and `ends` says where each bucket ends in it.
  BucketOrder(std::span<const uint64_t> members, std::span<const uint64_t> ends,
              uint64_t group_size, bool shuffle);

  uint64_t length() const override { return members_.size(); }
  bool shuffled() const override { return shuffle_; }
  Key at(uint64_t seed, uint64_t epoch, uint64_t position) const override;
  Groups groups() const override { return groups_; }

 private:
  std::span<const uint64_t> members_;
  std::span<const uint64_t> ends_;
  bool shuffle_;
  Groups groups_;
  std::vector<uint64_t> whole_ends_;  // for each bucket, the whole groups of it and those before
};

}  // namespace loaderd
