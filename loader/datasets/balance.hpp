#pragma once

#include "loader/datasets/reordered.hpp"
#include "loader/plan/mixture.hpp"

namespace loaderd {

// A dataset whose classes come up in chosen shares, whatever their sizes.
class Balance final : public Reordered {
 public:
  Balance(const Value& arguments, IndexReader& index);

  uint64_t size(uint32_t source) const override { return dataset_->size(source); }
  std::vector<Field> fields(size_t op_count) const override { return dataset_->fields(op_count); }
  std::vector<std::string> classes() const override { return dataset_->classes(); }
  std::span<const int64_t> targets() const override { return dataset_->targets(); }
  std::unique_ptr<Plan> plan(bool shuffle) const override;
  Fingerprints fingerprints() const override;
  Origin locate(const Key& key) const override { return dataset_->locate(key); }
  // Another sample of the same class, if it has another.
  Key replacement(const Key& key, uint64_t attempt) const override;

  const std::shared_ptr<const Rotation>& rotation() const { return rotation_; }

 private:
  std::vector<double> weigh_groups(const Value& given) const;

  std::unique_ptr<Dataset> dataset_;
  // A group is a class that has samples.
  std::span<const uint64_t> members_;
  std::span<const int64_t> group_labels_;
  std::span<const uint64_t> group_ends_;
  std::vector<double> weights_;
  std::shared_ptr<const Rotation> rotation_;
};

}  // namespace loaderd
