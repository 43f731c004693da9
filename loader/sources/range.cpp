#include "loader/dataset.hpp"

namespace loaderd {
namespace {

// Stands for a dataset whose samples are made by the caller's own code, such as a Python Dataset.
class Range final : public Dataset {
 public:
  explicit Range(uint64_t length) : length_(length) {}

  uint64_t length() const override { return length_; }
  std::vector<Field> fields() const override { return {}; }
  void produce(const Key&, SampleWriter&, Workspace&) const override {}

 private:
  uint64_t length_;
};

const DatasetRegistration registration(
    {"Range",
     "The indices from 0 up to `length`, with no other field.",
     {{"length"}},
     [](const Value&, IndexWriter&) {},
     [](const Value& arguments, IndexReader&) -> std::unique_ptr<Dataset> {
       return std::make_unique<Range>(arguments["length"].integer(0, INT64_MAX));
     }});

}  // namespace
}  // namespace loaderd
