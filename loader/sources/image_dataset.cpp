#include "loader/sources/image_dataset.hpp"

#include "loader/hash.hpp"
#include "loader/workspace.hpp"

namespace loaderd {
namespace {

enum FieldNumber : size_t { kImageField, kLabelField };

}  // namespace

ImageDataset::ImageDataset(const Value& arguments)
    : pipeline_(arguments["transform"]),
      apply_exif_(arguments["exif"].boolean()),
      load_truncated_(arguments["load_truncated"].boolean()) {}

std::vector<Field> ImageDataset::fields_after(size_t op_count) const {
  std::vector<Field> fields = annotation_fields();
  fields.insert(fields.begin(), pipeline_.image_field(op_count));
  return fields;
}

std::vector<Field> ImageDataset::annotation_fields() const {
  if (targets().empty()) return {};
  return {{"label", kInt64, Shape{}}};
}

void ImageDataset::write_annotations(uint64_t index, SampleWriter& writer,
                                     Workspace& /*workspace*/) const {
  if (!targets().empty()) *static_cast<int64_t*>(writer.place(kLabelField, {})) = targets()[index];
}

void ImageDataset::produce(const Key& key, SampleWriter& writer, Workspace& workspace) const {
  const Size source = open_image(key, workspace);
  workspace.clock.enter(Stage::other);
  const Recipe recipe = pipeline_.draw(key, source);
  write_annotations(key.index, writer, workspace);
  workspace.write_image(recipe, pipeline_.format(), kImageField, writer);
}

void ImageDataset::produce_plainly(const Key& key, size_t op_count, SampleWriter& writer,
                                   Workspace& workspace) const {
  const Recipe recipe = pipeline_.draw(key, open_image(key, workspace), op_count);
  const TensorFormat& format = pipeline_.format(op_count);
  write_annotations(key.index, writer, workspace);
  void* tensor = writer.place(kImageField, format.shape(recipe.size()));
  workspace.executor.run_plainly(recipe, workspace.decoder, format, tensor);
}

std::vector<Report> ImageDataset::explain(const Key& key, Workspace& workspace) const {
  std::vector<Report> explanations;
  pipeline_.draw(key, open_image(key, workspace), Pipeline::kAllOps, &explanations);
  return explanations;
}

uint64_t ImageDataset::pipeline_fingerprint() const {
  return Hash().add(pipeline_.fingerprint()).add(uint64_t{apply_exif_}).value();
}

Size ImageDataset::open_image(const Key& key, Workspace& workspace) const {
  workspace.clock.enter(Stage::read);
  const Bytes file = read(key.index, workspace);
  workspace.clock.enter(Stage::decode);
  return workspace.decoder.open(file, apply_exif_, load_truncated_);
}

}  // namespace loaderd
