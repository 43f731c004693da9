#include <charconv>

#include "loader/codecs/exif.hpp"
#include "loader/codecs/mask_decoder.hpp"
#include "loader/dataset.hpp"
#include "loader/ops/mask_writer.hpp"
#include "loader/ops/pipeline.hpp"
#include "loader/sources/path_table.hpp"
#include "loader/sources/segmentation_pairs.hpp"
#include "loader/workspace.hpp"

namespace loaderd {
namespace {

enum FieldNumber : size_t { kImageField, kMaskField };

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

class Segmentation final : public Dataset {
 public:
  Segmentation(const Value& arguments, IndexReader& index)
      : pipeline_(arguments["transform"], Subject::image_and_mask),
        apply_exif_(arguments["exif"].boolean()),
        exif_is_unsaid_(arguments.is_defaulted("exif")),
        values_{arguments["ignore_index"].integer(INT64_MIN, INT64_MAX),
                read_remap(arguments["remap"])},
        images_(index),
        masks_(index) {}

  uint64_t length() const override { return images_.size(); }
  std::string name(const Key& key) const override { return images_.absolute(key.index); }
  void read_ahead(const Key& key, Workspace& workspace) const override {
    workspace.files.read_ahead(images_.absolute(key.index));
    workspace.files.read_ahead(masks_.absolute(key.index));
  }

  std::vector<Field> fields() const override { return fields_after(Pipeline::kAllOps); }
  std::vector<Field> fields_after(size_t op_count) const override {
    Field mask{"mask", kInt64};
    if (const auto size = pipeline_.result_size(op_count)) mask.shape = {size->height, size->width};
    return {pipeline_.image_field(op_count), mask};
  }

  void produce(const Key& key, SampleWriter& writer, Workspace& workspace) const override {
    const Recipe recipe = draw_and_write_mask(key, Pipeline::kAllOps, writer, workspace);
    workspace.write_image(recipe, pipeline_.format(), kImageField, writer);
  }

  void produce_plainly(const Key& key, size_t op_count, SampleWriter& writer,
                       Workspace& workspace) const override {
    const Recipe recipe = draw_and_write_mask(key, op_count, writer, workspace);
    const TensorFormat& format = pipeline_.format(op_count);
    void* tensor = writer.place(kImageField, format.shape(recipe.size()));
    workspace.executor.run_plainly(recipe, workspace.decoder, format, tensor);
  }

  std::vector<Report> explain(const Key& key, Workspace& workspace) const override {
    std::vector<Report> explanations;
    pipeline_.draw(key, open_image(key, workspace), Pipeline::kAllOps, &explanations);
    return explanations;
  }

  uint64_t fingerprint() const override {
    Hash hash;
    for (size_t index = 0; index < length(); ++index)
      hash.add(images_.as_given(index)).add(masks_.as_given(index));
    return hash.add(bytes_of(std::span(values_.remap))).value();
  }
  uint64_t pipeline_fingerprint() const override {
    return Hash()
        .add(pipeline_.fingerprint())
        .add(uint64_t{apply_exif_})
        .add(static_cast<uint64_t>(values_.padding))
        .value();
  }

 private:
  static Bytes read(const std::string& path, Workspace& workspace) {
    workspace.clock.enter(Stage::read);
    const Bytes file = workspace.files.read_and_close(path, workspace.file);
    workspace.clock.enter(Stage::decode);
    return file;
  }

  Size open_image(const Key& key, Workspace& workspace) const {
    return workspace.decoder.open(read(images_.absolute(key.index), workspace), apply_exif_);
  }

  // Leaves the image open. The mask is read first, since the two files share a buffer.
  Recipe draw_and_write_mask(const Key& key, size_t op_count, SampleWriter& writer,
                             Workspace& workspace) const {
    const std::string path = masks_.absolute(key.index);
    try {
      decode_mask(read(path, workspace), workspace.mask);
    } catch (const Error& error) {
      fail(error.kind(), "its mask {}: {}", path, error.what());
    }
    const Bytes file = read(images_.absolute(key.index), workspace);
    const Size image = workspace.decoder.open(file, apply_exif_);
    if (exif_is_unsaid_) require_clear_orientation(file, image, workspace.mask.size());
    if (const Size mask = workspace.mask.size(); mask != image) {
      const bool turned = mask == Size{image.height, image.width};
      fail(ErrorKind::data, "the image is {}x{}, but its mask {} is {}x{}{}", image.width,
           image.height, path, mask.width, mask.height,
           turned ? "; if the photo has an EXIF orientation, check `exif`" : "");
    }
    workspace.clock.enter(Stage::transform);
    Recipe recipe = pipeline_.draw(key, image, op_count);
    void* tensor = writer.place(kMaskField, {recipe.size().height, recipe.size().width});
    write_mask(workspace.mask, recipe, values_, static_cast<int64_t*>(tensor));
    return recipe;
  }

  Pipeline pipeline_;
  bool apply_exif_;
  bool exif_is_unsaid_;
  MaskValues values_;
  PathTable images_;
  PathTable masks_;
};

std::unique_ptr<Dataset> open_segmentation(const Value& arguments, IndexReader& index) {
  return std::make_unique<Segmentation>(arguments, index);
}

const DatasetRegistration registration(
    {"Segmentation",
     "Images and masks of class numbers, paired by relative stem, under one geometry.",
     {{"images"},
      {"masks"},
      {"transform", "null"},
      {"split", "null"},
      {"ignore_index", "255"},
      {"remap", "null"},
      {"image_suffix", R"("")"},
      {"mask_suffix", R"("")"},
      {"exif", "false"}},
     write_segmentation_pairs,
     open_segmentation});

}  // namespace
}  // namespace loaderd
