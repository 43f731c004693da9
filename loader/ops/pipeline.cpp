#include "loader/ops/pipeline.hpp"

namespace loaderd {

Pipeline::Pipeline(const Value& transform, Subject subject) {
  if (transform.is_null()) return;
  OpBuilder builder(subject);
  ops_ = builder.build(transform);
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

}  // namespace loaderd
