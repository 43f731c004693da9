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
  if (std::ranges::contains(fields, FieldKind::boxes, &Field::kind)) {
    fail(ErrorKind::argument, "batch_transform would mix the images but not their boxes");
  }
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
  const int64_t channels = sides.size() == 4 ? sides[image_.channels_last ? 3 : 1] : 0;
  if ((channels != 1 && channels != kChannels) || batch.bytes(kUint8) == 0) {
    fail(ErrorKind::argument,
         "batch_transform needs grey or RGB images, but a batch has the shape {}",
         batch.to_string());
  }
  const size_t height = image_.channels_last ? 1 : 2;
  return {image_.dtype,
          {static_cast<int>(sides[height + 1]), static_cast<int>(sides[height])},
          image_.channels_last,
          static_cast<int>(channels)};
}

std::vector<Mixing> BatchTransform::draw(std::span<const Key> keys, Size size) const {
  Hash samples;
  for (const Key& key : keys)
    samples.add(key.index).add(uint64_t{key.visit}).add(uint64_t{key.source});
  Recipe recipe(size);
  recipe.batch_size = keys.size();
  ops_.run({.seed = keys.front().seed, .epoch = keys.front().epoch, .index = samples.value()},
           recipe);
  return recipe.mixings();
}

void BatchTransform::write_labels(std::span<const int64_t> labels, std::span<const Mixing> mixings,
                                  float* result) const {
  check_labels(labels, ErrorKind::data);
  const std::span all(result, labels.size() * classes_);
  // Smoothing and mixing commute, so all of the smoothing comes first.
  double smoothing = 0;
  for (const Mixing& mixing : mixings) smoothing += (1 - smoothing) * mixing.label_smoothing;
  const double elsewhere = smoothing / classes_;
  std::ranges::fill(all, static_cast<float>(elsewhere));
  for (size_t row = 0; row < labels.size(); ++row) {
    all[row * classes_ + labels[row]] = static_cast<float>(1 - smoothing + elsewhere);
  }
  for (const Mixing& mixing : mixings) {
    const std::vector before(all.begin(), all.end());
    for (size_t row = 0; row < labels.size(); ++row) {
      const auto own_weight = static_cast<float>(mixing.share_of(row).weight);
      const auto other_weight = static_cast<float>(1 - mixing.share_of(row).weight);
      const float* other = &before[mixing.other(row, labels.size()) * classes_];
      for (float& own : all.subspan(row * classes_, classes_))
        own = *other++ * other_weight + own * own_weight;
    }
  }
}

void write_mixed_images(const ImageTensor& image, Bytes images, const Mixing& mixing,
                        uint8_t* result) {
  const size_t bytes = image.bytes();
  const size_t count = images.size() / bytes;
  for (size_t sample = 0; sample < count; ++sample, result += bytes) {
    const uint8_t* own = &images[sample * bytes];
    const uint8_t* other = &images[mixing.other(sample, count) * bytes];
    const auto& [weight, box] = mixing.share_of(sample);
    if (box) {
      std::memcpy(result, own, bytes);
      copy_box(image, *box, other, result);
    } else {
      mix_images(image, own, other, weight, result);
    }
  }
}

}  // namespace loaderd
