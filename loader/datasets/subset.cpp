#include "loader/datasets/reordered.hpp"

namespace loaderd {
namespace {

// A sample's key has its index in the subset, so two copies of one row are augmented differently.
class Subset final : public Dataset {
 public:
  Subset(const Value& arguments, IndexReader& index)
      : whole_(open_dataset(arguments["data"], index)),
        indices_(index.next<uint64_t>()),
        targets_(index.next<int64_t>()) {}

  uint64_t length() const override { return indices_.size(); }
  std::vector<Field> fields(size_t op_count) const override { return whole_->fields(op_count); }
  std::vector<std::string> classes() const override { return whole_->classes(); }
  std::span<const int64_t> targets() const override { return targets_; }
  Origin locate(const Key& key) const override {
    return whole_->locate({.index = indices_[key.index]});
  }
  Fingerprints fingerprints() const override {
    const auto [data, pipeline] = whole_->fingerprints();
    return {Hash().add(data).add(bytes_of(indices_)).value(), pipeline};
  }

 private:
  std::unique_ptr<Dataset> whole_;
  std::span<const uint64_t> indices_;
  std::span<const int64_t> targets_;
};

void build_subset_index(const Value& arguments, IndexWriter& index) {
  const std::unique_ptr<Dataset> whole = build_and_open(arguments["data"], index);
  require_indexed(*whole, "subset");
  const auto length = static_cast<int64_t>(whole->length());
  const std::span<const int64_t> all_targets = whole->targets();
  std::vector<uint64_t> indices;
  std::vector<int64_t> targets;
  for (const Value& given : arguments["indices"].list()) {
    const int64_t number = given.integer(-length, length - 1);
    indices.push_back(number < 0 ? number + length : number);
    if (!all_targets.empty()) targets.push_back(all_targets[indices.back()]);
  }
  index.add(indices);
  index.add(targets);
}

const DatasetRegistration registration(
    {"subset",
     "The samples of a dataset that `indices` lists, in that order.",
     {{"data", Takes::dataset}, {"indices", Takes::integers}},
     build_subset_index,
     open_as<Subset>});

}  // namespace
}  // namespace loaderd
