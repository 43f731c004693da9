#include <algorithm>

#include "loader/joined.hpp"
#include "loader/mixtures/balance.hpp"
#include "loader/sources/text.hpp"

namespace loaderd {
namespace {

std::string names_of(const std::vector<Field>& fields) {
  return "(" + joined(fields | std::views::transform(&Field::name)) + ")";
}

// Leaves in `common` the fields that both it and the `number`th part can fill.
void merge_fields(std::vector<Field>& common, const std::vector<Field>& fields, size_t number) {
  if (!std::ranges::equal(common, fields, {}, &Field::name, &Field::name)) {
    fail(ErrorKind::argument, "mix: dataset 0 has the fields {}, but dataset {} has {}",
         names_of(common), number, names_of(fields));
  }
  for (auto [kept, field] : std::views::zip(common, fields)) {
    if (kept.shape != field.shape) kept.shape.reset();
    if (kept.dtype != field.dtype) {
      fail(ErrorKind::argument,
           "mix: '{}' has different element types in datasets 0 and {}; end their transforms alike",
           field.name, number);
    }
    if (kept.channels_last != field.channels_last) {
      fail(ErrorKind::argument,
           "mix: '{}' has different layouts in datasets 0 and {}; give both the same "
           "`channels_last`",
           field.name, number);
    }
  }
}

class Mix final : public Composite {
 public:
  Mix(const Value& arguments, IndexReader& index) {
    const Value descriptions = arguments["datasets"];
    for (const Value& description : descriptions.list()) {
      parts_.push_back(open_dataset(description, index));
    }
    if (parts_.empty()) descriptions.reject("a list of one dataset or more");
    weights_ = read_weights(arguments["weights"], parts_.size(), "dataset");
    uint64_t total = 0;
    std::vector<Field> common = parts_.front()->fields();
    for (size_t number = 0; number < parts_.size(); ++number) {
      check_part(number);
      merge_fields(common, parts_[number]->fields(), number);
      total = std::min<uint64_t>(total + parts_[number]->length(), INT64_MAX);
    }
    if (!arguments["different_classes"].boolean()) require_same_classes();
    source_field_ = common.size();
    set_length(arguments["length"], total);
  }

  uint64_t size(uint32_t source) const override {
    return source < parts_.size() ? parts_[source]->size(source) : 0;
  }

  std::vector<Field> fields_after(size_t op_count) const override {
    std::vector<Field> fields = parts_.front()->fields_after(op_count);
    for (size_t number = 1; number < parts_.size(); ++number) {
      merge_fields(fields, parts_[number]->fields_after(op_count), number);
    }
    fields.push_back({"source", kInt64, Shape{}});
    return fields;
  }

  void produce(const Key& key, SampleWriter& writer, Workspace& workspace) const override {
    Composite::produce(key, writer, workspace);
    write_source(key, writer);
  }

  void produce_plainly(const Key& key, size_t op_count, SampleWriter& writer,
                       Workspace& workspace) const override {
    Composite::produce_plainly(key, op_count, writer, workspace);
    write_source(key, writer);
  }

  // Only if a label means the same in every part.
  std::vector<std::string> classes() const override {
    std::vector<std::string> names = parts_.front()->classes();
    const auto agrees = [&](const auto& part) { return part->classes() == names; };
    if (!std::ranges::all_of(parts_, agrees)) names.clear();
    return names;
  }

  std::unique_ptr<Plan> plan(bool) const override {
    Mixture::Sources sources;
    for (const auto& part : parts_) {
      const auto* balance = dynamic_cast<const Balance*>(part.get());
      sources.push_back(balance != nullptr ? balance->rotation()
                                           : std::make_shared<Rotation>(part->length()));
    }
    return std::make_unique<Mixture>(std::move(sources), weights_, length());
  }

  uint64_t fingerprint() const override {
    Hash hash = hash_order(weights_);
    for (const auto& part : parts_) hash.add(part->fingerprint());
    return hash.value();
  }

  uint64_t pipeline_fingerprint() const override {
    Hash hash;
    for (const auto& part : parts_) hash.add(part->pipeline_fingerprint());
    return hash.value();
  }

  Key replacement(const Key& key, uint64_t attempt) const override {
    return part(key).replacement(key, attempt);
  }

 private:
  const Dataset& part(const Key& key) const override { return *parts_[key.source]; }

  void check_part(size_t number) const {
    if (dynamic_cast<const Mix*>(parts_[number].get()) != nullptr) {
      fail(ErrorKind::argument,
           "mix: dataset {} is a mix too, so `source` would be ambiguous; list its parts here",
           number);
    }
    if (parts_[number]->length() == 0 && weights_[number] > 0) {
      fail(ErrorKind::argument, "mix: dataset {} is empty, so its weight must be 0", number);
    }
  }

  // A part may lack the last of another's classes, or name none.
  void require_same_classes() const {
    std::vector<std::string> known;
    size_t known_from = 0;
    for (size_t number = 0; number < parts_.size(); ++number) {
      if (weights_[number] == 0) continue;
      std::vector<std::string> names = parts_[number]->classes();
      const auto [theirs, its] = std::ranges::mismatch(known, names);
      if (theirs != known.end() && its != names.end()) {
        fail(
            ErrorKind::argument,
            "mix: the label {} is {} in dataset {}, but {} in dataset {}; give every part the same "
            "`classes`, or pass different_classes=True if each part's labels are meant to be its "
            "own",
            theirs - known.begin(), in_quotes(*theirs), known_from, in_quotes(*its), number);
      }
      if (names.size() <= known.size()) continue;
      known = std::move(names);
      known_from = number;
    }
  }

  void write_source(const Key& key, SampleWriter& writer) const {
    *static_cast<int64_t*>(writer.place(source_field_, {})) = key.source;
  }

  std::vector<std::unique_ptr<Dataset>> parts_;
  std::vector<double> weights_;
  size_t source_field_;
};

const DatasetRegistration registration(
    {"mix",
     "One shuffled stream of several datasets, in the shares that `weights` lists.",
     {{"datasets"}, {"weights"}, {"length", "null"}, {"different_classes", "false"}},
     [](const Value& arguments, IndexWriter& index) {
       for (const Value& description : arguments["datasets"].list())
         build_index(description, index);
     },
     [](const Value& arguments, IndexReader& index) -> std::unique_ptr<Dataset> {
       return std::make_unique<Mix>(arguments, index);
     }});

}  // namespace
}  // namespace loaderd
