#pragma once

#include "loader/image/ops/image_op.hpp"

namespace loaderd {

// What is known of every image before the ops.
struct PipelineInput {
  Subject subject = Subject::image;
  int channels = kChannels;
  std::optional<Size> size;
  bool bytes_are_interleaved = false;  // in the result, if no op sets a format
};

// The ops of an image dataset's `transform`, for one view.
class Pipeline {
 public:
  // `transform` is null, an op or a list of ops.
  explicit Pipeline(const Value& transform, const PipelineInput& input = {}, size_t view = 0);

  // Adds the ops' steps to those that `recipe` has.
  Recipe draw(const Key& key, Recipe recipe, const Trace& trace = {}) const;
  Recipe draw(const Key& key, Size size) const { return draw(key, Recipe(size)); }
  const TensorFormat& format(size_t op_count = kAllOps) const;
  // Absent if it depends on the image.
  std::optional<Size> result_size(size_t op_count = kAllOps) const {
    return size_after(ops_, input_.size, op_count);
  }
  Field image_field(size_t op_count = kAllOps) const;
  uint64_t fingerprint() const { return fingerprint_; }
  // 0 if no op makes views.
  size_t view_count() const { return view_count_; }
  // How many ops come before any that makes views.
  size_t shared_ops() const;

 private:
  PipelineInput input_;
  ImageOps ops_;
  TensorFormat grey_bytes_;
  TensorFormat color_bytes_;
  uint64_t fingerprint_ = 0;
  size_t view_count_ = 0;
};

}  // namespace loaderd
