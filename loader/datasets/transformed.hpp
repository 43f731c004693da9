#pragma once

#include "loader/datasets/dataset.hpp"
#include "loader/sources/source.hpp"

namespace loaderd {

// Any source under any transform. The transform's fields come first, and then the parts that it
// does not take, as they are.
class Transformed final : public Dataset {
 public:
  // `transform` is null if no part is encoded.
  Transformed(std::unique_ptr<Source> source, std::unique_ptr<Transform> transform);

  uint64_t length() const override { return source_->schema().length; }
  std::vector<Field> fields(size_t op_count) const override;
  std::vector<std::string> classes() const override { return source_->schema().classes; }
  std::span<const int64_t> targets() const override { return source_->schema().targets; }
  Fingerprints fingerprints() const override;
  Origin locate(const Key& key) const override { return {*this, key.index}; }

  const Source& source() const { return *source_; }
  // The draws are the key's, whichever row it is.
  void make(const Key& key, uint64_t row, SampleWriter& writer, Workspace& workspace,
            const Trace* trace) const;

 private:
  std::unique_ptr<Source> source_;
  std::unique_ptr<Transform> transform_;
  std::span<const Field> copied_;
  size_t first_copied_field_ = 0;
};

// The transform of the modality that these encoded parts belong to.
std::unique_ptr<Transform> make_transform(const Value& arguments, std::span<const Field> parts);
// The source under that transform.
std::unique_ptr<Dataset> transformed(std::unique_ptr<Source> source, const Value& arguments);

}  // namespace loaderd
