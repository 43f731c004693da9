#pragma once

#include "loader/image/ops/image_op.hpp"

namespace loaderd {

// The ops of an image dataset's `transform`.
class Pipeline {
 public:
  // `transform` is null, an op or a list of ops.
  explicit Pipeline(const Value& transform, Subject subject = Subject::image,
                    bool bytes_are_interleaved = false);

  // Adds the ops' steps to those that `recipe` has.
  Recipe draw(const Key& key, Recipe recipe, const Trace& trace = {}) const;
  Recipe draw(const Key& key, Size size) const { return draw(key, Recipe(size)); }
  const TensorFormat& format(size_t op_count = kAllOps) const;
  // Absent if it depends on the image.
  std::optional<Size> result_size(size_t op_count = kAllOps) const {
    return size_after(ops_, std::nullopt, op_count);
  }
  Field image_field(size_t op_count = kAllOps) const;
  uint64_t fingerprint() const { return fingerprint_; }

 private:
  ImageOps ops_;
  TensorFormat bytes_;  // if no op sets a format
  uint64_t fingerprint_ = 0;
};

}  // namespace loaderd
