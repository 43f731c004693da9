#pragma once

#include "loader/datasets/dataset.hpp"

namespace loaderd {

// A dataset that takes its samples from others, in an order of its own.
class Reordered : public Dataset {
 public:
  uint64_t length() const override { return length_; }

 protected:
  // `given` is the argument `length`, and `natural` stands in if it is null.
  void set_length(const Value& given, uint64_t natural);
  // `given` lists `count` shares, not all zero. `of` says what each is the share of.
  static std::vector<double> read_weights(const Value& given, size_t count, const char* of);
  // Covers the length and the weights' proportions.
  Hash hash_order(std::span<const double> weights) const;

 private:
  uint64_t length_ = 0;
};

// Throws an argument Error for buckets.
void require_ungrouped(const Dataset& dataset, std::string_view needed_by);
// Throws an argument Error for a Reordered dataset, whose samples no index alone can name.
void require_indexed(const Dataset& dataset, const char* needed_by);

}  // namespace loaderd
