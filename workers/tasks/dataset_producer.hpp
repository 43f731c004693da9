#pragma once

#include <memory>

#include "loader/datasets/dataset.hpp"
#include "loader/image/batch_transform.hpp"
#include "loader/image/stager.hpp"
#include "workers/protocol/producer.hpp"

namespace loaderd {

struct ProducerOptions {
  bool digest = false;
  bool replace_bad_samples = false;
  std::optional<Value> batch_transform;
  // For batches that go to a device.
  std::function<std::unique_ptr<ImageStager>()> make_stager;
};

// A sample's hash. If `image` is not empty, it stands for the bytes of the image among them.
uint64_t digest_of(uint64_t index, std::span<const TensorRecord> tensors, Slot& slot,
                   Bytes image = {});

// Makes batches from a Dataset.
class DatasetProducer final : public Producer {
 public:
  DatasetProducer(std::shared_ptr<const Dataset> dataset, const ProducerOptions& options);

  // Whether jobs need a finishing task.
  bool has_finish() const;
  // The field that a device finishes, if any. It has no fixed place, a sample's tensor for it is
  // what the stager wrote, and the digest is left to the trainer.
  std::optional<size_t> staged_field() const { return staged_field_; }

 private:
  void run(const Task& task, Slot& slot, CurrentSample& current) override;
  void make_or_replace(Slot& slot, uint32_t sample);
  void make(const Key& key, Slot& slot, uint32_t sample);
  void read_ahead(std::span<const SampleRecord> samples);

  std::shared_ptr<const Dataset> dataset_;
  std::vector<Field> fields_;
  ProducerOptions options_;
  std::unique_ptr<BatchTransform> batch_transform_;
  std::optional<size_t> staged_field_;
  std::unique_ptr<ImageStager> stager_;
  Workspace workspace_;
  int runs_to_read_ahead_ = 1;
};

}  // namespace loaderd
