#include <algorithm>
#include <ranges>

#include "loader/image/annotation.hpp"
#include "loader/image/pixels/outlines.hpp"
#include "loader/image/recipes/mask_writer.hpp"
#include "loader/sample/stored_objects.hpp"

namespace loaderd {
namespace {

using Kept = std::span<const ImageObject>;

void write_boxes(Kept objects, float* result) {
  for (const auto& [number, low, high, keypoints] : objects) {
    for (const double side : {low.x, low.y, high.x, high.y}) *result++ = static_cast<float>(side);
  }
}

void write_keypoints(Kept objects, float* result) {
  for (const ImageObject& object : objects) {
    for (const auto& [place, visibility, is_labelled] : object.keypoints) {
      *result++ = is_labelled ? static_cast<float>(place.x) : 0;
      *result++ = is_labelled ? static_cast<float>(place.y) : 0;
      *result++ = visibility;
    }
  }
}

// As many at a time as a Mask's values have bits.
void write_masks(const StoredObjects& stored, const Recipe& recipe, Mask& mask, uint8_t* result) {
  for (const auto some : recipe.objects.all | std::views::chunk(16)) {
    mask.reset(recipe.source_size());
    std::fill_n(mask.row(0), mask.size().pixels(), 0);
    for (const auto [bit, object] : std::views::enumerate(some)) {
      const StoredObjects::Object& own = stored.objects[object.number];
      paint_outlines(stored.words.subspan(own.first_word, own.word_count), 1 << bit, mask);
    }
    write_mask_bits(mask, recipe, static_cast<int>(some.size()), result);
    result += some.size() * recipe.size().pixels();
  }
}

class ObjectAnnotation final : public Annotation {
 public:
  explicit ObjectAnnotation(const Value& arguments)
      : has_masks_(arguments["masks"].boolean()),
        has_keypoints_(arguments["keypoints"].boolean()) {}

  Subject subject() const override { return Subject::image_and_objects; }

  std::vector<Field> fields(std::optional<Size>) const override {
    std::vector<Field> all{{"boxes", FieldKind::boxes, kFloat32},
                           {"labels", FieldKind::array, kInt64}};
    if (has_masks_) all.push_back({"masks", FieldKind::mask, kUint8});
    if (has_keypoints_) all.push_back({"keypoints", FieldKind::keypoints, kFloat32});
    for (Field& field : all) field.join = Join::list;
    return all;
  }

  void begin(std::span<const Part> parts, Recipe& recipe) const override {
    const StoredObjects stored = StoredObjects::read(parts.back().bytes);
    const auto [width, height, keypoints] = stored.header;
    if (const Size image = recipe.size(); image != Size{width, height}) {
      fail(ErrorKind::data, "the image is {}x{}, but its annotations are for {}x{}{}", image.width,
           image.height, width, height,
           image == Size{height, width} ? "; if the photo has an EXIF orientation, check `exif`"
                                        : "");
    }
    recipe.objects.mirrored = stored.mirrored;
    for (size_t number = 0; number < stored.objects.size(); ++number) {
      const auto [left, top, right, bottom] = stored.objects[number].box;
      ImageObject& object =
          recipe.objects.all.emplace_back(number, Point{left, top}, Point{right, bottom});
      for (const auto [x, y, visibility] :
           stored.keypoints.subspan(number * keypoints, keypoints)) {
        object.keypoints.push_back({{x, y}, visibility, visibility != 0});
      }
    }
  }

  void write(std::span<const Part> parts, const Recipe& recipe, Mask& mask, SampleWriter& writer,
             StageClock& clock) const override {
    clock.enter(Stage::transform);
    const StoredObjects stored = StoredObjects::read(parts.back().bytes);
    const Kept objects = recipe.objects.all;
    const int64_t count = std::ssize(objects);
    size_t field = kFirstField;
    write_boxes(objects, static_cast<float*>(writer.place(field++, {count, 4})));
    std::ranges::transform(
        objects, static_cast<int64_t*>(writer.place(field++, {count})),
        [&](const ImageObject& object) { return stored.objects[object.number].label; });
    if (has_masks_) {
      void* tensor = writer.place(field++, {count, recipe.size().height, recipe.size().width});
      write_masks(stored, recipe, mask, static_cast<uint8_t*>(tensor));
    }
    if (has_keypoints_) {
      write_keypoints(
          objects, static_cast<float*>(writer.place(field, {count, stored.header.keypoints, 3})));
    }
  }

  // The source's fingerprint covers what it stores of them.
  void add_to_fingerprints(Hash&, Hash&) const override {}

 private:
  bool has_masks_;
  bool has_keypoints_;
};

}  // namespace

std::unique_ptr<Annotation> make_object_annotation(const Value& arguments) {
  return std::make_unique<ObjectAnnotation>(arguments);
}

}  // namespace loaderd
