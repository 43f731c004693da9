#include "loader/ops/pipeline.hpp"

namespace loaderd {

Pipeline::Pipeline(const Value& transform, Subject subject) {
  if (transform.is_null()) return;
  OpBuilder builder(subject);
  ops_ = builder.build(transform);
  result_size();  // throws if the sizes that are known already are impossible
  fingerprint_ = builder.fingerprint();
}

Recipe Pipeline::draw(const rng::Key& key, Size size, size_t op_count,
                      std::vector<Report>* explanations) const {
  Recipe recipe(size);
  ops_.draw(key, recipe, explanations, op_count);
  return recipe;
}

const TensorFormat& Pipeline::format(size_t op_count) const {
  static const TensorFormat bytes;
  const TensorFormat* format = ops_.format(op_count);
  return format == nullptr ? bytes : *format;
}

Field Pipeline::image_field(size_t op_count) const {
  const TensorFormat& encoding = format(op_count);
  Field image{
      .name = "image", .dtype = encoding.dtype(), .channels_last = encoding.channels_last()};
  if (const auto size = result_size(op_count)) image.shape = encoding.shape(*size);
  return image;
}

}  // namespace loaderd
