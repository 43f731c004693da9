#pragma once

#include "loader/ops/op_builder.hpp"

namespace loaderd {

// A dataset's `transform`.
class Pipeline {
 public:
  static constexpr size_t kAllOps = OpList::kAll;

  // `transform` is null, an op or a list of ops.
  explicit Pipeline(const Value& transform, Subject subject = Subject::image);

  // Runs the first `op_count` ops' draws for an image of `size`.
  Recipe draw(const rng::Key& key, Size size, size_t op_count = kAllOps,
              std::vector<Report>* explanations = nullptr) const;
  const TensorFormat& format(size_t op_count = kAllOps) const;
  // Absent if it depends on the image.
  std::optional<Size> result_size(size_t op_count = kAllOps) const {
    return ops_.result_size(std::nullopt, op_count);
  }
  Field image_field(size_t op_count = kAllOps) const;
  uint64_t fingerprint() const { return fingerprint_; }

 private:
  OpList ops_;
  uint64_t fingerprint_ = 0;
};

}  // namespace loaderd
