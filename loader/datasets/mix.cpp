#include "loader/datasets/balance.hpp"
#include "loader/datasets/parts.hpp"

namespace loaderd {
namespace {

class Mix final : public Reordered {
 public:
  Mix(const Value& arguments, IndexReader& index)
      : parts_(arguments, index),
        weights_(read_weights(arguments["weights"], parts_.size(), "dataset")) {
    uint64_t total = 0;
    for (size_t number = 0; number < parts_.size(); ++number) {
      check_part(number);
      total = std::min<uint64_t>(total + parts_[number].length(), INT64_MAX);
    }
    source_field_ = parts_.fields(kAllOps).size();
    if (!arguments["different_classes"].boolean()) parts_.require_same_classes(weights_);
    set_length(arguments["length"], total);
  }

  uint64_t size(uint32_t source) const override {
    return source < parts_.size() ? parts_[source].size(source) : 0;
  }

  std::vector<Field> fields(size_t op_count) const override {
    std::vector<Field> fields = parts_.fields(op_count);
    fields.push_back(kSourceField);
    return fields;
  }

  std::vector<std::string> classes() const override { return parts_.classes(); }
  Fingerprints fingerprints() const override { return parts_.fingerprints(hash_order(weights_)); }
  Origin locate(const Key& key) const override { return parts_[key.source].locate(key); }

  void produce(const Key& key, SampleWriter& writer, Workspace& workspace,
               const Trace* trace) const override {
    Reordered::produce(key, writer, workspace, trace);
    *static_cast<int64_t*>(writer.place(source_field_, {})) = key.source;
  }

  std::unique_ptr<Plan> plan(bool) const override {
    Mixture::Sources sources;
    for (size_t number = 0; number < parts_.size(); ++number) {
      const auto* balance = dynamic_cast<const Balance*>(&parts_[number]);
      sources.push_back(balance != nullptr ? balance->rotation()
                                           : std::make_shared<Rotation>(parts_[number].length()));
    }
    return std::make_unique<Mixture>(std::move(sources), weights_, length());
  }

  Key replacement(const Key& key, uint64_t attempt) const override {
    return parts_[key.source].replacement(key, attempt);
  }

 private:
  void check_part(size_t number) const {
    if (dynamic_cast<const Mix*>(&parts_[number]) != nullptr) {
      fail(ErrorKind::argument,
           "mix: dataset {} is a mix too, so `source` would be ambiguous; list its parts here",
           number);
    }
    if (parts_[number].length() == 0 && weights_[number] > 0) {
      fail(ErrorKind::argument, "mix: dataset {} is empty, so its weight must be 0", number);
    }
  }

  Parts parts_;
  std::vector<double> weights_;
  size_t source_field_;
};

const DatasetRegistration registration(
    {"mix",
     "One shuffled stream of several datasets, in the shares that `weights` lists.",
     {{"datasets", Takes::datasets},
      {"weights", Takes::numbers},
      {"length", Takes::integer, "null"},
      kDifferentClassesParameter},
     Parts::build_index,
     open_as<Mix>});

}  // namespace
}  // namespace loaderd
