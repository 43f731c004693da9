#pragma once

#include "loader/datasets/dataset.hpp"

namespace loaderd {

inline constexpr Parameter kDifferentClassesParameter{"different_classes", Takes::boolean, "false"};

// The datasets in the argument `datasets`, whose samples have to share batches.
class Parts {
 public:
  static void build_index(const Value& arguments, IndexWriter& index);
  Parts(const Value& arguments, IndexReader& index);

  size_t size() const { return parts_.size(); }
  const Dataset& operator[](size_t number) const { return *parts_[number]; }
  // Throws an argument Error if the parts' fields disagree.
  std::vector<Field> fields(size_t op_count) const;
  // Only if a label means the same in every part.
  std::vector<std::string> classes() const;
  // A part may lack the last of another's classes, or name none. One of weight 0 does not count.
  void require_same_classes(std::span<const double> weights) const;
  // Continues `data`.
  Fingerprints fingerprints(Hash data) const;

 private:
  std::string owner_;  // for messages
  std::vector<std::unique_ptr<Dataset>> parts_;
};

}  // namespace loaderd
