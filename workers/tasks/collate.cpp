#include "workers/tasks/collate.hpp"

#include <algorithm>

#include "workers/tasks/batch_mixing.hpp"
#include "workers/tasks/ragged.hpp"

namespace loaderd {
namespace {

std::string name_of(const Dataset& dataset, const SampleRecord& sample) {
  Key key = sample.key;
  key.index = sample.index;
  return dataset.name(key);
}

TensorRecord stack(const Dataset& dataset, size_t field, Slot& slot) {
  const std::span<const SampleRecord> samples = slot.samples();
  const auto tensor_of = [&](const SampleRecord& sample) -> const TensorRecord& {
    return slot.view<TensorRecord>(sample.outcome.tensors)[field];
  };
  TensorRecord batch = tensor_of(samples.front());
  for (const SampleRecord& sample : samples) {
    if (tensor_of(sample).shape == batch.shape) continue;
    fail(ErrorKind::data,
         "'{}' has shape {} in {} and {} in {}, so they cannot share a batch; end the transform "
         "with "
         "an op that fixes the size, such as Resize((h, w)) or CenterCrop, or use buckets or "
         "batch_size=1",
         batch.name.data(), batch.shape.to_string(), name_of(dataset, samples.front()),
         tensor_of(sample).shape.to_string(), name_of(dataset, sample));
  }
  batch.shape = batch.shape.stacked(std::ssize(samples));
  if (samples.size() == 1) return batch;
  batch.data = slot.allocate(batch.shape.bytes(batch.dtype));
  uint8_t* row = slot.writable(batch.data);
  for (const SampleRecord& sample : samples) {
    const auto bytes = slot.view<const uint8_t>(tensor_of(sample).data);
    row = std::copy(bytes.begin(), bytes.end(), row);
  }
  return batch;
}

std::vector<TensorRecord> list(const Field& field, size_t number, Slot& slot) {
  std::vector<TensorRecord> items;
  for (const SampleRecord& sample : slot.samples()) {
    const TensorRecord& own = slot.view<TensorRecord>(sample.outcome.tensors)[number];
    items.emplace_back(TensorRecord::describe(field.as_item(items.size()), own.shape)).data =
        own.data;
  }
  return items;
}

TensorRecord join(const Dataset& dataset, size_t field, Join how, Slot& slot) {
  if (how == Join::stack) return stack(dataset, field, slot);
  return join_ragged(field, how, slot,
                     [&](const SampleRecord& sample) { return name_of(dataset, sample); });
}

}  // namespace

void collate(const Dataset& dataset, std::span<const Field> fields, const BatchTransform* transform,
             Slot& slot) {
  const auto is_done = [](const SampleRecord& sample) {
    return sample.outcome.is(Outcome::Status::done);
  };
  if (!std::all_of(slot.samples().begin(), slot.samples().end(), is_done)) return;
  const auto fixed = slot.view<const TensorRecord>(slot.header().fixed_tensors);
  std::vector<TensorRecord> tensors;
  tensors.reserve(fields.size());
  for (size_t field = 0; field < fields.size(); ++field) {
    if (fields[field].join == Join::list) {
      tensors.append_range(list(fields[field], field, slot));
      continue;
    }
    tensors.push_back(fields[field].shape ? fixed[field]
                                          : join(dataset, field, fields[field].join, slot));
  }
  if (transform != nullptr) mix_batch(*transform, tensors, slot);
  Outcome& outcome = slot.header().outcome;
  outcome.tensors = slot.store(bytes_of(std::span(tensors)));
  outcome.succeed();
}

}  // namespace loaderd
