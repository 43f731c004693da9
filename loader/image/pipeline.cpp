#include "loader/image/pipeline.hpp"

namespace loaderd {

Pipeline::Pipeline(const Value& transform, Subject subject, bool bytes_are_interleaved)
    : bytes_(bytes_are_interleaved) {
  if (transform.is_null()) return;
  ImageOpBuilder builder(subject);
  ops_ = ImageOps(transform, builder);
  result_size();  // throws if the sizes that are known already are impossible
  fingerprint_ = builder.fingerprint().value();
}

Recipe Pipeline::draw(const Key& key, Recipe recipe, const Trace& trace) const {
  ops_.run(key, recipe, trace);
  return recipe;
}

const TensorFormat& Pipeline::format(size_t op_count) const {
  for (const ImageOp& op : ops_.first(op_count)) {
    if (const TensorFormat* format = op.format()) return *format;
  }
  return bytes_;
}

Field Pipeline::image_field(size_t op_count) const {
  const TensorFormat& encoding = format(op_count);
  Field image{.name = "image",
              .kind = FieldKind::image,
              .dtype = encoding.dtype(),
              .channels_last = encoding.channels_last()};
  if (const auto size = result_size(op_count)) image.shape = encoding.shape(*size);
  return image;
}

}  // namespace loaderd
