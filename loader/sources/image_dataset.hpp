#pragma once

#include "loader/dataset.hpp"
#include "loader/ops/pipeline.hpp"

namespace loaderd {

// Encoded images put through a pipeline, with a label each. A container only says where the bytes
// are, so the same photos give the same batches from any of them.
class ImageDataset : public Dataset {
 public:
  // Reads `transform`, `exif` and `load_truncated`.
  explicit ImageDataset(const Value& arguments);

  std::vector<Field> fields() const override { return fields_after(Pipeline::kAllOps); }
  std::vector<Field> fields_after(size_t op_count) const override;
  void produce(const Key& key, SampleWriter& writer, Workspace& workspace) const override;
  void produce_plainly(const Key& key, size_t op_count, SampleWriter& writer,
                       Workspace& workspace) const override;
  std::vector<Report> explain(const Key& key, Workspace& workspace) const override;
  uint64_t pipeline_fingerprint() const override;

 protected:
  // The encoded image, in the workspace's `file`.
  virtual Bytes read(uint64_t index, Workspace& workspace) const = 0;
  // The fields that follow the image: the label, if there are targets.
  virtual std::vector<Field> annotation_fields() const;
  virtual void write_annotations(uint64_t index, SampleWriter& writer, Workspace& workspace) const;

 private:
  Size open_image(const Key& key, Workspace& workspace) const;

  Pipeline pipeline_;
  bool apply_exif_;
  bool load_truncated_;
};

}  // namespace loaderd
