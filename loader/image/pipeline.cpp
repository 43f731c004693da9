#include "loader/image/pipeline.hpp"

#include <algorithm>

namespace loaderd {

Pipeline::Pipeline(const Value& transform, const PipelineInput& input, size_t view)
    : input_(input),
      grey_bytes_(input.bytes_are_interleaved, 1),
      color_bytes_(input.bytes_are_interleaved) {
  if (transform.is_null()) return;
  ImageOpBuilder builder(input.subject, input.channels, view);
  ops_ = ImageOps(transform, builder);
  result_size();  // throws if the sizes that are known already are impossible
  fingerprint_ = builder.fingerprint().value();
  view_count_ = builder.view_count();
}

size_t Pipeline::shared_ops() const {
  const auto all = ops_.first(kAllOps);
  return std::ranges::find(all, Role::makes_views, &ImageOp::role) - all.begin();
}

Recipe Pipeline::draw(const Key& key, Recipe recipe, const Trace& trace) const {
  ops_.run(key, recipe, trace);
  return recipe;
}

const TensorFormat& Pipeline::format(size_t op_count) const {
  if (const TensorFormat* format = format_of(ops_, op_count)) return *format;
  return channels_after(ops_, input_.channels, op_count) == 1 ? grey_bytes_ : color_bytes_;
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
