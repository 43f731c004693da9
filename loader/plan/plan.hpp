#pragma once

#include <cstdint>
#include <vector>

#include "loader/base/key.hpp"

namespace loaderd {

// Stretches of an epoch that no step may reach out of: whole groups, and then shorter ones.
struct Groups {
  uint64_t size = 0;  // 0 if there are none
  uint64_t whole_end = 0;
  std::vector<uint64_t> short_ends;

  // Of the group that `position` is in.
  uint64_t end_of(uint64_t position) const;
};

// The order of an epoch: one global sequence, any position of which is computed directly.
class Plan {
 public:
  virtual ~Plan() = default;
  virtual uint64_t length() const = 0;
  // Whether the order changes from epoch to epoch, as it does for training.
  virtual bool shuffled() const = 0;
  virtual Key at(uint64_t seed, uint64_t epoch, uint64_t position) const = 0;
  virtual Groups groups() const { return {}; }
};

// Every index once, in order or by a keyed shuffle.
class EachOnce final : public Plan {
 public:
  EachOnce(uint64_t length, bool shuffle) : length_(length), shuffle_(shuffle) {}
  uint64_t length() const override { return length_; }
  bool shuffled() const override { return shuffle_; }
  Key at(uint64_t seed, uint64_t epoch, uint64_t position) const override;

 private:
  uint64_t length_;
  bool shuffle_;
};

}  // namespace loaderd
