#include <dlpack/dlpack.h>

#include <cstring>
#include <utility>

#include "bindings/c/guard.hpp"
#include "bindings/c/handles.hpp"
#include "gpu/output.hpp"
#include "loader/base/joined.hpp"

using namespace loaderd;

namespace {

const Tensor& tensor_at(const loaderd_batch* batch, size_t number) {
  const Batch& tensors = given(batch, "batch")->tensors;
  if (number >= tensors.size()) {
    fail(ErrorKind::argument, "there is no tensor {} in a batch of {}", number, tensors.size());
  }
  return tensors[number];
}

// Null for a tensor on the CPU.
gpu::Output* output_of(const Tensor& tensor) {
  return tensor.device ? static_cast<gpu::Output*>(tensor.owner.get()) : nullptr;
}

void read(const Tensor& tensor, void* host) {
  const uint64_t bytes = tensor.bytes();
  if (bytes == 0) return;
  if (const gpu::Output* output = output_of(tensor)) return output->read(given(host, "host"));
  std::memcpy(given(host, "host"), tensor.data, bytes);
}

Tensor copy_of(const Tensor& tensor, bool to_host) {
  if (const gpu::Output* output = output_of(tensor); output != nullptr && !to_host) {
    const std::shared_ptr<gpu::Output> twin = output->copy();
    return {tensor.field, tensor.shape, twin->data(), twin, tensor.device};
  }
  Tensor twin = Tensor::allocate(tensor.field, tensor.shape);
  read(tensor, twin.data);
  return twin;
}

struct Exported {
  Tensor tensor;
  DLManagedTensor managed{.dl_tensor = {.device = {kDLCPU, 0}}};
};

}  // namespace

size_t loaderd_batch_tensor_count(const loaderd_batch* batch) {
  return batch == nullptr ? 0 : batch->tensors.size();
}

loaderd_status loaderd_batch_tensor(const loaderd_batch* batch, size_t number,
                                    loaderd_tensor* tensor) {
  return guard([&] { *given(tensor, "tensor") = view_of(tensor_at(batch, number)); });
}

loaderd_status loaderd_batch_find(const loaderd_batch* batch, const char* name,
                                  loaderd_tensor* tensor) {
  return guard([&] {
    const auto& tensors = given(batch, "batch")->tensors;
    for (const Tensor& each : tensors) {
      if (each.field.name == given(name, "name")) {
        *given(tensor, "tensor") = view_of(each);
        return;
      }
    }
    fail(ErrorKind::argument, "the batch has no '{}'; it has {}", given(name, "name"),
         joined(tensors | std::views::transform(&Tensor::field) |
                std::views::transform(&Field::name)));
  });
}

loaderd_status loaderd_batch_meaning(const loaderd_batch* batch, size_t number,
                                     loaderd_meaning* meaning) {
  return guard([&] { *given(meaning, "meaning") = meaning_of(tensor_at(batch, number).field); });
}

loaderd_status loaderd_batch_export(const loaderd_batch* batch, size_t number,
                                    DLManagedTensor** tensor) {
  return guard([&] {
    given(tensor, "tensor");
    auto* exported = new Exported{tensor_at(batch, number)};
    if (gpu::Output* output = output_of(exported->tensor)) output->share();
    const loaderd_tensor view = view_of(exported->tensor);
    exported->managed = {
        .dl_tensor = {.data = view.data,
                      .device = {static_cast<DLDeviceType>(view.device_type), view.device_id},
                      .ndim = view.rank,
                      .dtype = {view.type_code, view.type_bits, 1},
                      .shape = const_cast<int64_t*>(view.shape)},
        .manager_ctx = exported,
        .deleter = [](DLManagedTensor* self) { delete static_cast<Exported*>(self->manager_ctx); }};
    *tensor = &exported->managed;
  });
}

loaderd_status loaderd_batch_select(const loaderd_batch* batch, size_t number,
                                    loaderd_batch** part) {
  return guard([&] {
    given(part, "part");
    *part = new loaderd_batch{{tensor_at(batch, number)}};
  });
}

loaderd_status loaderd_batch_copy(const loaderd_batch* batch, size_t number, int32_t to_host,
                                  loaderd_batch** copy) {
  return guard([&] {
    given(copy, "copy");
    *copy = new loaderd_batch{{copy_of(tensor_at(batch, number), to_host != 0)}};
  });
}

loaderd_status loaderd_batch_read(const loaderd_batch* batch, size_t number, void* host) {
  return guard([&] { read(tensor_at(batch, number), host); });
}

loaderd_status loaderd_batch_use_on(const loaderd_batch* batch, void* stream) {
  return guard([&] {
    for (const Tensor& tensor : given(batch, "batch")->tensors) {
      if (gpu::Output* output = output_of(tensor)) output->use_on(static_cast<gpu::Stream>(stream));
    }
  });
}

void loaderd_batch_release(loaderd_batch* batch, void* stream) {
  if (batch == nullptr) return;
  for (const Tensor& tensor : batch->tensors) {
    if (const gpu::Output* output = output_of(tensor)) {
      output->finish_on(static_cast<gpu::Stream>(stream));
    }
  }
  delete batch;
}
