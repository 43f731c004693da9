#include "loader/image/image_transform.hpp"

#include <charconv>

#include "loader/image/codecs/exif.hpp"
#include "loader/image/codecs/mask_decoder.hpp"
#include "loader/image/image_work.hpp"
#include "loader/image/pipeline.hpp"
#include "loader/image/recipes/mask_writer.hpp"

namespace loaderd {
namespace {

// Of both the parts and the fields.
enum Number : size_t { kImage, kMask };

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

class ImageTransform final : public Transform {
 public:
  ImageTransform(const Value& arguments, bool has_mask)
      : pipeline_(arguments["transform"], has_mask ? Subject::image_and_mask : Subject::image,
                  arguments.has("channels_last") && arguments["channels_last"].boolean()),
        apply_exif_(arguments["exif"].boolean()),
        exif_is_unsaid_(arguments.is_defaulted("exif")),
        load_truncated_(arguments["load_truncated"].boolean()) {
    if (!has_mask) return;
    mask_values_ = {arguments["ignore_index"].integer(INT64_MIN, INT64_MAX),
                    read_remap(arguments["remap"])};
  }

  std::vector<Field> fields(size_t op_count) const override {
    std::vector<Field> fields{pipeline_.image_field(op_count)};
    if (!mask_values_) return fields;
    Field& mask = fields.emplace_back("mask", FieldKind::mask, kInt64);
    if (const auto size = pipeline_.result_size(op_count)) mask.shape = {size->height, size->width};
    return fields;
  }

  // The recipe is drawn before anything is decoded, which lets the decoder skip pixels.
  void apply(const Key& key, std::span<const Part> parts, SampleWriter& writer,
             Workspace& workspace, const Trace* given) const override {
    auto& work = workspace.get<ImageWork>();
    const Trace trace = given == nullptr ? Trace() : *given;
    workspace.clock.enter(Stage::decode);
    const Part& image = parts[kImage];
    const Size size = image.shape ? work.decoder.open_pixels(image)
                                  : work.decoder.open(image.bytes, apply_exif_, load_truncated_);
    if (mask_values_ && trace.draws == nullptr) read_mask(parts, size, work.mask);
    workspace.clock.enter(mask_values_ ? Stage::transform : Stage::other);
    Recipe recipe(size);
    if (work.begin_recipe) work.begin_recipe(recipe);
    recipe = pipeline_.draw(key, std::move(recipe), trace);
    if (trace.draws != nullptr) return;
    if (mask_values_) {
      void* tensor = writer.place(kMask, {recipe.size().height, recipe.size().width});
      write_mask(work.mask, recipe, *mask_values_, static_cast<int64_t*>(tensor));
    }
    const TensorFormat& format = pipeline_.format(trace.op_count);
    if (work.stage) return work.stage(kImage, recipe, format);
    void* tensor = writer.place(kImage, format.shape(recipe.size()));
    if (given != nullptr) return work.executor.run_plainly(recipe, work.decoder, format, tensor);
    work.decode_path = work.executor.run(recipe, work.decoder, format, tensor, workspace.clock);
  }

  Fingerprints fingerprints(Hash data) const override {
    Hash pipeline = Hash().add(pipeline_.fingerprint()).add(uint64_t{apply_exif_});
    if (mask_values_) {
      data.add(bytes_of(std::span(mask_values_->remap)));
      pipeline.add(static_cast<uint64_t>(mask_values_->padding));
    }
    return {data.value(), pipeline.value()};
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

  Pipeline pipeline_;
  bool apply_exif_;
  bool exif_is_unsaid_;
  bool load_truncated_;
  std::optional<MaskValues> mask_values_;  // absent with no mask
};

}  // namespace

std::unique_ptr<Transform> make_image_transform(const Value& arguments, bool has_mask) {
  return std::make_unique<ImageTransform>(arguments, has_mask);
}

}  // namespace loaderd
