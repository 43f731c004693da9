#pragma once

#include <memory>

#include "loader/dataset.hpp"
#include "loader/ops/batch_transform.hpp"
#include "loader/workspace.hpp"
#include "workers/producer.hpp"

namespace loaderd {

struct ProducerOptions {
  bool digest = false;
  bool replace_bad_samples = false;
  std::optional<Value> batch_transform;
};

// Makes batches from a Dataset.
class DatasetProducer final : public Producer {
 public:
  DatasetProducer(std::shared_ptr<const Dataset> dataset, const ProducerOptions& options);

  // Whether jobs need a finishing task.
  bool has_finish() const;

 private:
  void run(const Task& task, Slot& slot, Progress& progress) override;
  void make_or_replace(Slot& slot, uint32_t sample);
  void make(const Key& key, Slot& slot, uint32_t sample);
  void read_ahead(std::span<const SampleRecord> samples) const;

  std::shared_ptr<const Dataset> dataset_;
  std::vector<Field> fields_;
  ProducerOptions options_;
  std::unique_ptr<BatchTransform> batch_transform_;
  Workspace workspace_;
  int runs_to_read_ahead_ = 1;
};

}  // namespace loaderd
