#include "loader/datasets/parts.hpp"

#include <algorithm>
#include <ranges>

#include "loader/base/text.hpp"
#include "loader/datasets/reordered.hpp"

namespace loaderd {
namespace {

std::string names_of(const std::vector<Field>& fields) {
  return "(" + joined(fields | std::views::transform(&Field::name)) + ")";
}

// Leaves in `common` the fields that both it and the `number`th part can fill.
void merge_fields(std::vector<Field>& common, const std::vector<Field>& fields, size_t number,
                  const std::string& owner) {
  if (!std::ranges::equal(common, fields, {}, &Field::kind, &Field::kind)) {
    fail(ErrorKind::argument, "{}: dataset 0 has the fields {}, but dataset {} has {}", owner,
         names_of(common), number, names_of(fields));
  }
  for (auto [kept, field] : std::views::zip(common, fields)) {
    if (kept.shape != field.shape) kept.shape.reset();
    if (field.join == Join::list) kept.join = Join::list;
    if (kept.dtype != field.dtype) {
      fail(ErrorKind::argument,
           "{}: '{}' has different element types in datasets 0 and {}; end their transforms alike",
           owner, field.name, number);
    }
    if (kept.channels_last != field.channels_last) {
      fail(ErrorKind::argument,
           "{}: '{}' has different layouts in datasets 0 and {}; give both the same "
           "`channels_last`",
           owner, field.name, number);
    }
  }
}

}  // namespace

void Parts::build_index(const Value& arguments, IndexWriter& index) {
  for (const Value& part : arguments["datasets"].list()) build_part(part, index);
}

Parts::Parts(const Value& arguments, IndexReader& index) : owner_(arguments["dataset"].text()) {
  const Value descriptions = arguments["datasets"];
  for (const Value& part : descriptions.list()) parts_.push_back(open_dataset(part, index));
  for (const auto& part : parts_) require_ungrouped(*part, owner_);
  if (parts_.empty()) descriptions.reject("a list of one dataset or more");
}

std::vector<Field> Parts::fields(size_t op_count) const {
  std::vector<Field> common = parts_.front()->fields(op_count);
  for (size_t number = 1; number < parts_.size(); ++number) {
    merge_fields(common, parts_[number]->fields(op_count), number, owner_);
  }
  return common;
}

std::vector<std::string> Parts::classes() const {
  std::vector<std::string> names = parts_.front()->classes();
  const auto agrees = [&](const auto& part) { return part->classes() == names; };
  if (!std::ranges::all_of(parts_ | std::views::drop(1), agrees)) names.clear();
  return names;
}

void Parts::require_same_classes(std::span<const double> weights) const {
  std::vector<std::string> known;
  size_t known_from = 0;
  for (size_t number = 0; number < parts_.size(); ++number) {
    if (weights[number] == 0) continue;
    std::vector<std::string> names = parts_[number]->classes();
    const auto [theirs, its] = std::ranges::mismatch(known, names);
    if (theirs != known.end() && its != names.end()) {
      fail(ErrorKind::argument,
           "{}: the label {} is {} in dataset {}, but {} in dataset {}; give every part the same "
           "`classes`, or pass different_classes=True if each part's labels are meant to be its "
           "own",
           owner_, theirs - known.begin(), in_quotes(*theirs), known_from, in_quotes(*its), number);
    }
    if (names.size() <= known.size()) continue;
    known = std::move(names);
    known_from = number;
  }
}

Fingerprints Parts::fingerprints(Hash data) const {
  Hash pipeline;
  for (const auto& part : parts_) {
    const Fingerprints own = part->fingerprints();
    data.add(own.data);
    pipeline.add(own.pipeline);
  }
  return {data.value(), pipeline.value()};
}

}  // namespace loaderd
