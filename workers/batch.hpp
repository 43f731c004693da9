#pragma once

#include <memory>
#include <string>
#include <vector>

#include "workers/slot_store.hpp"

namespace loaderd {

struct Tensor {
  std::string name;
  DType dtype;
  Shape shape;
  void* data = nullptr;
  std::shared_ptr<void> owner;  // keeps `data` valid and unchanged

  // In private memory, with unspecified contents.
  static Tensor allocate(std::string name, DType dtype, const Shape& shape);
};

using Batch = std::vector<Tensor>;

// The tensors of a completed job, then "index" and "valid". The slot is either lent to the large
// tensors or released. Small ones are copied, so keeping the labels does not keep the images.
Batch unpack(SlotStore& store, uint32_t slot, size_t padding);

}  // namespace loaderd
