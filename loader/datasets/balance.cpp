#include "loader/datasets/balance.hpp"

#include <algorithm>
#include <map>
#include <ranges>

namespace loaderd {
namespace {

struct ByLabel {
  std::vector<uint64_t> members;
  std::vector<int64_t> labels;
  std::vector<uint64_t> ends;
};

ByLabel group_by_label(const Dataset& dataset) {
  const std::span<const int64_t> targets = dataset.targets();
  if (targets.empty()) {
    fail(ErrorKind::argument,
         "balance needs a dataset with `targets`; to balance a mixture, balance each of its parts");
  }
  std::map<int64_t, uint64_t> places;
  for (const auto [index, label] : std::views::enumerate(targets)) {
    if (label < 0) {
      fail(ErrorKind::data, "balance needs labels of 0 and up, but {} has {}",
           dataset.name({.index = static_cast<uint64_t>(index)}), label);
    }
    ++places[label];
  }
  ByLabel groups{std::vector<uint64_t>(targets.size())};
  uint64_t end = 0;
  for (auto& [label, place] : places) {
    end += std::exchange(place, end);
    groups.labels.push_back(label);
    groups.ends.push_back(end);
  }
  for (const auto [index, label] : std::views::enumerate(targets)) {
    groups.members[places[label]++] = index;
  }
  return groups;
}

void build_balance_index(const Value& arguments, IndexWriter& index) {
  const std::unique_ptr<Dataset> whole = build_and_open(arguments["data"], index);
  require_ungrouped(*whole, "balance");
  const auto groups = group_by_label(*whole);
  index.add(groups.members);
  index.add(groups.labels);
  index.add(groups.ends);
}

const DatasetRegistration registration(
    {"balance",
     "A dataset's classes in equal shares, or in those that `weights` lists by label.",
     {{"data", Takes::dataset},
      {"weights", Takes::numbers, "null"},
      {"length", Takes::integer, "null"}},
     build_balance_index,
     open_as<Balance>});

}  // namespace

Balance::Balance(const Value& arguments, IndexReader& index)
    : dataset_(open_dataset(arguments["data"], index)),
      members_(index.next<uint64_t>()),
      group_labels_(index.next<int64_t>()),
      group_ends_(index.next<uint64_t>()),
      weights_(weigh_groups(arguments["weights"])),
      rotation_(std::make_shared<Rotation>(members_, group_ends_, weights_)) {
  set_length(arguments["length"], dataset_->length());
}

std::vector<double> Balance::weigh_groups(const Value& given) const {
  std::vector<double> weights(group_labels_.size(), 1);
  if (given.is_null()) return weights;
  const size_t class_count =
      std::max(dataset_->classes().size(), static_cast<size_t>(group_labels_.back()) + 1);
  std::vector<double> by_label = read_weights(given, class_count, "label from 0 up");
  for (auto [weight, label] : std::views::zip(weights, group_labels_)) {
    weight = std::exchange(by_label[label], 0);
  }
  if (const auto unmet = std::ranges::max_element(by_label); *unmet > 0) {
    fail(ErrorKind::argument, "balance: no sample has the label {}, so its weight must be 0",
         unmet - by_label.begin());
  }
  return weights;
}

std::unique_ptr<Plan> Balance::plan(bool) const {
  return std::make_unique<Mixture>(Mixture::Sources{rotation_}, std::array{1.0}, length());
}

Fingerprints Balance::fingerprints() const {
  const auto [data, pipeline] = dataset_->fingerprints();
  return {hash_order(weights_).add(data).value(), pipeline};
}

Key Balance::replacement(const Key& key, uint64_t attempt) const {
  const size_t group =
      std::ranges::lower_bound(group_labels_, targets()[key.index]) - group_labels_.begin();
  const uint64_t first = group == 0 ? 0 : group_ends_[group - 1];
  const uint64_t count = group_ends_[group] - first;
  if (count == 1) return dataset_->replacement(key, attempt);
  const uint64_t pick =
      first + rng::Stream(key, rng::stream_id("replacement", attempt)).below(count - 1);
  Key other = key;
  other.index = members_[members_[pick] < key.index ? pick : pick + 1];
  return other;
}

}  // namespace loaderd
