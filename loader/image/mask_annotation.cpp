#include <charconv>

#include "loader/image/annotation.hpp"
#include "loader/image/codecs/exif.hpp"
#include "loader/image/codecs/mask_decoder.hpp"
#include "loader/image/recipes/mask_writer.hpp"

namespace loaderd {
namespace {

enum PartNumber : size_t { kImage, kMask };

// From a list by stored value, or an object whose keys are stored values.
std::vector<int64_t> read_remap(const Value& given) {
  std::vector<int64_t> remap;
  const auto set = [&](size_t stored, const Value& value) {
    while (remap.size() <= stored) remap.push_back(std::ssize(remap));
    remap[stored] = value.integer(INT64_MIN, INT64_MAX);
  };
  if (given.is_list()) {
    for (const Value& value : given.list()) set(remap.size(), value);
  } else if (!given.is_null()) {
    for (const std::string& key : given.keys()) {
      int stored = 0;
      const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), stored);
      if (error != std::errc() || *end != '\0' || stored > UINT16_MAX)
        given.reject("keyed by whole numbers up to 65535");
      // Cityscapes' own table has the label -1, which no mask holds.
      if (stored >= 0) set(stored, given[key.c_str()]);
    }
  }
  return remap;
}

// Labelling tools show some photos upright and others as stored, and a mask does not say which.
void require_clear_orientation(Bytes file, Size stored, Size mask) {
  const Orientation orientation = read_exif_orientation(file, identify_format(file));
  if (orientation.is_upright() || orientation.upright_size(stored) != mask) return;
  fail(ErrorKind::argument,
       "the image has an EXIF orientation that turns it; pass exif=True if the masks were drawn on "
       "upright pictures, or exif=False if on the pixels as they are stored");
}

class MaskAnnotation final : public Annotation {
 public:
  explicit MaskAnnotation(const Value& arguments)
      : values_{arguments["ignore_index"].integer(INT64_MIN, INT64_MAX),
                read_remap(arguments["remap"])},
        exif_is_unsaid_(arguments.is_defaulted("exif")) {}

  Subject subject() const override { return Subject::image_and_mask; }

  std::vector<Field> fields(std::optional<Size> image) const override {
    Field mask{"mask", FieldKind::mask, kInt64};
    if (image) mask.shape = {image->height, image->width};
    return {mask};
  }

  void write(std::span<const Part> parts, const Recipe& recipe, Mask& mask, SampleWriter& writer,
             StageClock& clock) const override {
    clock.enter(Stage::decode);
    read_mask(parts, recipe.source_size(), mask);
    clock.enter(Stage::transform);
    void* tensor = writer.place(kFirstField, {recipe.size().height, recipe.size().width});
    write_mask(mask, recipe, values_, static_cast<int64_t*>(tensor));
  }

  void add_to_fingerprints(Hash& data, Hash& pipeline) const override {
    data.add(bytes_of(std::span(values_.remap)));
    pipeline.add(static_cast<uint64_t>(values_.padding));
  }

 private:
  void read_mask(std::span<const Part> parts, Size image, Mask& mask) const {
    try {
      decode_mask(parts[kMask].bytes, mask);
    } catch (const Error& error) {
      fail(error.kind(), "its mask {}: {}", parts[kMask].name, error.what());
    }
    if (exif_is_unsaid_) require_clear_orientation(parts[kImage].bytes, image, mask.size());
    if (mask.size() == image) return;
    const bool turned = mask.size() == Size{image.height, image.width};
    fail(ErrorKind::data, "the image is {}x{}, but its mask {} is {}x{}{}", image.width,
         image.height, parts[kMask].name, mask.size().width, mask.size().height,
         turned ? "; if the photo has an EXIF orientation, check `exif`" : "");
  }

  MaskValues values_;
  bool exif_is_unsaid_;
};

}  // namespace

std::unique_ptr<Annotation> make_mask_annotation(const Value& arguments) {
  return std::make_unique<MaskAnnotation>(arguments);
}

}  // namespace loaderd
