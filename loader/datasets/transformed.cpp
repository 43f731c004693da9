#include "loader/datasets/transformed.hpp"

#include <algorithm>
#include <ranges>

#include "loader/image/image_transform.hpp"
#include "loader/points/point_transform.hpp"

namespace loaderd {
namespace {

bool is_encoded(const Field& part) {
  return part.kind == FieldKind::image || part.kind == FieldKind::mask ||
         part.kind == FieldKind::points || part.kind == FieldKind::boxes;
}

}  // namespace

Transformed::Transformed(std::unique_ptr<Source> source, std::unique_ptr<Transform> transform)
    : source_(std::move(source)),
      transform_(std::move(transform)),
      copied_(std::span(source_->schema().parts) | std::views::drop_while(is_encoded)),
      first_copied_field_(transform_ ? transform_->fields(kAllOps).size() : 0) {}

std::vector<Field> Transformed::fields(size_t op_count) const {
  std::vector<Field> fields = transform_ ? transform_->fields(op_count) : std::vector<Field>();
  fields.append_range(copied_);
  return fields;
}

Fingerprints Transformed::fingerprints() const {
  const Hash data = source_->fingerprint();
  return transform_ ? transform_->fingerprints(data) : Fingerprints{data.value()};
}

void Transformed::make(const Key& key, uint64_t row, SampleWriter& writer, Workspace& workspace,
                       const Trace* trace) const {
  auto& kept = workspace.get<std::vector<Part>>();
  const size_t count = source_->schema().parts.size();
  if (kept.size() < count) kept.resize(count);
  const std::span<Part> parts(kept.data(), count);
  for (Part& part : parts) part.shape.reset();  // another source may have set it
  workspace.clock.enter(Stage::read);
  source_->read(row, parts, workspace);

  if (transform_) {
    transform_->apply(key, parts.first(count - copied_.size()), writer, workspace, trace);
  }
  size_t number = first_copied_field_;
  for (const auto [field, part] : std::views::zip(copied_, parts.last(copied_.size()))) {
    const Shape shape = field.shape
                            ? *field.shape
                            : Shape{static_cast<int64_t>(part.bytes.size() / field.dtype.bytes())};
    std::ranges::copy(part.bytes, static_cast<uint8_t*>(writer.place(number++, shape)));
  }
}

std::unique_ptr<Transform> make_transform(const Value& arguments, std::span<const Field> parts) {
  if (parts.front().kind == FieldKind::points) return make_point_transform(arguments);
  return make_image_transform(arguments, parts);
}

std::unique_ptr<Dataset> transformed(std::unique_ptr<Source> source, const Value& arguments) {
  auto transform = make_transform(arguments, source->schema().parts);
  return std::make_unique<Transformed>(std::move(source), std::move(transform));
}

}  // namespace loaderd
