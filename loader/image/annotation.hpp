#pragma once

#include "loader/image/ops/image_op.hpp"
#include "loader/image/pixels/mask.hpp"

namespace loaderd {

// What goes with an image and follows its geometry. Its fields come after the image's.
class Annotation {
 public:
  static constexpr size_t kFirstField = 1;

  virtual ~Annotation() = default;

  virtual Subject subject() const = 0;
  // `image` is the result's size, if that is fixed.
  virtual std::vector<Field> fields(std::optional<Size> image) const = 0;
  // Before the ops draw. `parts` has the image, and then the annotation.
  virtual void begin(std::span<const Part> /*parts*/, Recipe& /*recipe*/) const {}
  // `mask` is working memory.
  virtual void write(std::span<const Part> parts, const Recipe& recipe, Mask& mask,
                     SampleWriter& writer, StageClock& clock) const = 0;
  virtual void add_to_fingerprints(Hash& data, Hash& pipeline) const = 0;
};

// Of class numbers. Reads `ignore_index`, `remap` and `exif`.
std::unique_ptr<Annotation> make_mask_annotation(const Value& arguments);
// Boxes and labels. Reads `masks` and `keypoints`.
std::unique_ptr<Annotation> make_object_annotation(const Value& arguments);

}  // namespace loaderd
