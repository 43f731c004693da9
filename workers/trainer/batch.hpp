#pragma once

#include <memory>
#include <string>
#include <vector>

#include "workers/protocol/slot_store.hpp"

namespace loaderd {

struct Tensor {
  Field field;  // whose own shape means nothing here
  Shape shape;
  void* data = nullptr;
  std::shared_ptr<void> owner;  // keeps `data` valid and unchanged
  std::optional<int> device;    // the GPU that `data` is on

  uint64_t bytes() const { return shape.bytes(field.dtype); }

  // In private memory, with unspecified contents.
  static Tensor allocate(Field field, const Shape& shape);
  static Tensor copy(const TensorRecord& record, Slot& slot);
};

using Batch = std::vector<Tensor>;

// Adds "index" and "valid".
void add_bookkeeping(Batch& batch, std::span<const SampleRecord> samples, size_t padding);

// The tensors of a completed job, and the bookkeeping. The slot is either lent to the large
// tensors or released. Small ones are copied, so keeping the labels does not keep the images.
Batch unpack(SlotStore& store, uint32_t slot, size_t padding);

}  // namespace loaderd
