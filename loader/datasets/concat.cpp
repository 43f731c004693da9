#include <algorithm>

#include "loader/datasets/parts.hpp"
#include "loader/datasets/reordered.hpp"

namespace loaderd {
namespace {

class Concat final : public Dataset {
 public:
  Concat(const Value& arguments, IndexReader& index) : parts_(arguments, index) {
    std::vector<double> lengths;
    for (size_t number = 0; number < parts_.size(); ++number) {
      require_indexed(parts_[number], "concat");
      const uint64_t length = parts_[number].length();
      if (length > INT64_MAX - starts_.back()) arguments["datasets"].reject("below 2^63 samples");
      starts_.push_back(starts_.back() + length);
      lengths.push_back(static_cast<double>(length));
      targets_.append_range(parts_[number].targets());
    }
    if (targets_.size() != starts_.back()) targets_.clear();
    parts_.fields(kAllOps);
    if (!arguments["different_classes"].boolean()) parts_.require_same_classes(lengths);
  }

  uint64_t length() const override { return starts_.back(); }
  std::vector<Field> fields(size_t op_count) const override { return parts_.fields(op_count); }
  std::vector<std::string> classes() const override { return parts_.classes(); }
  std::span<const int64_t> targets() const override { return targets_; }
  Fingerprints fingerprints() const override { return parts_.fingerprints(Hash()); }
  Origin locate(const Key& key) const override {
    const size_t number = std::ranges::upper_bound(starts_, key.index) - starts_.begin() - 1;
    return parts_[number].locate({.index = key.index - starts_[number]});
  }

 private:
  Parts parts_;
  std::vector<uint64_t> starts_{0};  // of each part, and then the end
  std::vector<int64_t> targets_;
};

const DatasetRegistration registration(
    {"concat",
     "The samples of several datasets, one dataset after the other.",
     {{"datasets", Takes::datasets}, kDifferentClassesParameter},
     Parts::build_index,
     open_as<Concat>});

}  // namespace
}  // namespace loaderd
