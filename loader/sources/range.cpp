#include "loader/dataset.hpp"
#include "loader/hash.hpp"

namespace loaderd {
namespace {

// Stands for a dataset whose samples are made by the caller's own code, such as a Python Dataset.
class Range final : public Dataset {
 public:
  Range(const Value& arguments, IndexReader& index)
      : length_(arguments["length"].integer(0, INT64_MAX)), targets_(index.next<int64_t>()) {
    if (arguments["classes"].is_null()) return;
    for (const Value& name : arguments["classes"].list()) classes_.push_back(name.text());
  }

  uint64_t length() const override { return length_; }
  std::vector<Field> fields() const override { return {}; }
  void produce(const Key&, SampleWriter&, Workspace&) const override {}
  std::span<const int64_t> targets() const override { return targets_; }
  std::vector<std::string> classes() const override { return classes_; }

  uint64_t fingerprint() const override {
    return targets_.empty() ? Dataset::fingerprint() : Hash().add(bytes_of(targets_)).value();
  }

 private:
  uint64_t length_;
  std::span<const int64_t> targets_;
  std::vector<std::string> classes_;
};

void build_range_index(const Value& arguments, IndexWriter& index) {
  std::vector<int64_t> targets;
  if (const Value given = arguments["targets"]; !given.is_null()) {
    for (const Value& target : given.list())
      targets.push_back(target.integer(INT64_MIN, INT64_MAX));
    const int64_t length = arguments["length"].integer(0, INT64_MAX);
    if (std::ssize(targets) != length) given.reject(formatted("a list of {} labels", length));
  }
  index.add(targets);
}

const DatasetRegistration registration(
    {"Range",
     "The indices from 0 up to `length`, with no other field. `targets` are for `balance`.",
     {{"length"}, {"targets", "null"}, {"classes", "null"}},
     build_range_index,
     [](const Value& arguments, IndexReader& index) -> std::unique_ptr<Dataset> {
       return std::make_unique<Range>(arguments, index);
     }});

}  // namespace
}  // namespace loaderd
