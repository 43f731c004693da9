#include "loader/image/batch_transform.hpp"

#include <algorithm>
#include <utility>

namespace loaderd {
namespace {

size_t find_field(std::span<const Field> fields, FieldKind kind) {
  if (const auto count = std::ranges::count(fields, kind, &Field::kind); count != 1) {
    fail(ErrorKind::argument,
         "batch_transform mixes images and their labels, but the dataset has {} field of the kind "
         "'{}'",
         count == 0 ? "no" : "more than one", kFieldKindNames[std::to_underlying(kind)]);
  }
  return std::ranges::find(fields, kind, &Field::kind) - fields.begin();
}

}  // namespace

BatchTransform::BatchTransform(const Value& transforms, std::span<const Field> fields,
                               size_t class_count, std::span<const int64_t> targets) {
  ImageOpBuilder builder(Subject::batch);
  ops_ = ImageOps(transforms, builder);
  if (std::ranges::contains(fields, FieldKind::mask, &Field::kind)) {
    fail(ErrorKind::argument, "batch_transform would mix the images but not their masks");
  }
  image_field_ = find_field(fields, FieldKind::image);
  label_field_ = find_field(fields, FieldKind::label);
  image_ = fields[image_field_];
  if (fields[label_field_].dtype != kInt64 || fields[label_field_].shape != Shape{}) {
    fail(ErrorKind::argument, "batch_transform needs one int64 class number a sample as its label");
  }
  const BatchNeeds& needs = builder.batch_needs();
  if (needs.floats && image_.dtype != kFloat32 && image_.dtype != kFloat16 &&
      image_.dtype != kBfloat16) {
    fail(ErrorKind::argument,
         "MixUp blends floating-point images; add Normalize to the dataset's transform");
  }
  if (image_.shape) image_in(image_.shape->stacked(1));
  classes_ = needs.classes.value_or(class_count);
  if (classes_ == 0) {
    fail(ErrorKind::argument,
         "MixUp and CutMix need num_classes, since the dataset does not list its classes");
  }
  check_labels(targets, ErrorKind::argument);
}

void BatchTransform::check_labels(std::span<const int64_t> labels, ErrorKind blame) const {
  for (const int64_t label : labels) {
    if (label >= 0 && label < classes_) continue;
    fail(blame,
         "num_classes is {}, so labels must be from 0 to {}, but the dataset has the label {}",
         classes_, classes_ - 1, label);
  }
}

ImageTensor BatchTransform::image_in(const Shape& batch) const {
  const std::span<const int64_t> sides = batch.dimensions();
  if (sides.size() != 4 || sides[image_.channels_last ? 3 : 1] != kChannels ||
      batch.bytes(kUint8) == 0) {
    fail(ErrorKind::argument, "batch_transform needs RGB images, but a batch has the shape {}",
         batch.to_string());
  }
  const size_t height = image_.channels_last ? 1 : 2;
  return {image_.dtype,
          {static_cast<int>(sides[height + 1]), static_cast<int>(sides[height])},
          image_.channels_last};
}

std::vector<Mixing> BatchTransform::draw(std::span<const Key> keys, Size size) const {
  Hash samples;
  for (const Key& key : keys)
    samples.add(key.index).add(uint64_t{key.visit}).add(uint64_t{key.source});
  Recipe recipe(size);
  ops_.run({.seed = keys.front().seed, .epoch = keys.front().epoch, .index = samples.value()},
           recipe);
  return recipe.mixings();
}

void BatchTransform::write_labels(std::span<const int64_t> labels, std::span<const Mixing> mixings,
                                  float* result) const {
  check_labels(labels, ErrorKind::data);
  float* const end = result + labels.size() * classes_;
  std::fill(result, end, 0);
  for (size_t row = 0; row < labels.size(); ++row) result[row * classes_ + labels[row]] = 1;
  for (const Mixing& mixing : mixings) {
    const auto own_weight = static_cast<float>(mixing.weight);
    const auto other_weight = static_cast<float>(1 - mixing.weight);
    std::vector<float> before(end - classes_, end);
    for (float* value = result; value != end;) {
      for (float& other : before) {
        const float own = *value;
        *value++ = other * other_weight + own * own_weight;
        other = own;
      }
    }
  }
}

void write_mixed_images(const ImageTensor& image, Bytes images, const Mixing& mixing,
                        uint8_t* result) {
  const size_t bytes = image.bytes();
  const uint8_t* other = images.last(bytes).data();
  for (size_t offset = 0; offset < images.size(); offset += bytes) {
    const uint8_t* own = &images[offset];
    if (mixing.box) {
      std::memcpy(result + offset, own, bytes);
      copy_box(image, *mixing.box, other, result + offset);
    } else {
      mix_images(image, own, other, mixing.weight, result + offset);
    }
    other = own;
  }
}

}  // namespace loaderd
