#pragma once

#include "loader/image/ops/image_op.hpp"

namespace loaderd {

// A loader's `batch_transform`, for the image and the label of one dataset.
class BatchTransform {
 public:
  // Throws an argument Error if the ops do not suit the dataset.
  BatchTransform(const Value& transforms, std::span<const Field> fields, size_t class_count,
                 std::span<const int64_t> targets);

  size_t image_field() const { return image_field_; }
  size_t label_field() const { return label_field_; }
  int64_t classes() const { return classes_; }
  // One image of a batch of this shape.
  ImageTensor image_in(const Shape& batch) const;

  // The draws depend on the samples, in their order, and on nothing else.
  std::vector<Mixing> draw(std::span<const Key> keys, Size size) const;
  // Gives each label a row of `classes()` probabilities.
  void write_labels(std::span<const int64_t> labels, std::span<const Mixing> mixings,
                    float* result) const;

 private:
  void check_labels(std::span<const int64_t> labels, ErrorKind blame) const;

  ImageOps ops_;
  Field image_;
  size_t image_field_ = 0;
  size_t label_field_ = 0;
  int64_t classes_ = 0;
};

void write_mixed_images(const ImageTensor& image, Bytes images, const Mixing& mixing,
                        uint8_t* result);

}  // namespace loaderd
