#pragma once

#include <memory>

#include "loaderd.h"
#include "workers/trainer/batch.hpp"
#include "workers/trainer/shared_dataset.hpp"

struct loaderd_dataset {
  loaderd::SharedDataset shared;
};

struct loaderd_batch {
  loaderd::Batch tensors;
};

inline loaderd_meaning meaning_of(const loaderd::Field& field) {
  return {loaderd::kFieldKindNames[static_cast<size_t>(field.kind)], field.channels_last ? 1 : 0,
          field.in_list ? 1 : 0};
}

inline loaderd_tensor view_of(const loaderd::Tensor& tensor) {
  const std::span<const int64_t> shape = tensor.shape.dimensions();
  return {.name = tensor.field.name.c_str(),
          .data = tensor.data,
          .bytes = tensor.bytes(),
          .shape = shape.data(),
          .rank = static_cast<int32_t>(shape.size()),
          .type_code = tensor.field.dtype.code,
          .type_bits = tensor.field.dtype.bits,
          .device_type = tensor.device ? LOADERD_CUDA : LOADERD_CPU,
          .device_id = tensor.device.value_or(0)};
}
