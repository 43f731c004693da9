#include <dlpack/dlpack.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include "module.hpp"

namespace loaderd::python {
namespace {

struct OwnedTensor {
  std::string name;
  const DLTensor* tensor;
  nb::capsule owner;

  bool is_bfloat16() const { return tensor->dtype.code == kDLBfloat; }

  // Made here and not by `numpy.from_dlpack`, which makes unversioned tensors read-only. NumPy has
  // no bfloat16, so that comes as int16.
  nb::ndarray<nb::numpy> to_numpy() const {
    const std::vector<size_t> shape(tensor->shape, tensor->shape + tensor->ndim);
    const uint8_t code = is_bfloat16() ? uint8_t{kDLInt} : tensor->dtype.code;
    return {tensor->data, shape.size(), shape.data(),
            owner,        nullptr,      {code, tensor->dtype.bits, 1}};
  }
};

void delete_managed(void* pointer) noexcept {
  auto* managed = static_cast<DLManagedTensor*>(pointer);
  managed->deleter(managed);
}

}  // namespace

nb::list to_tensors(const Batch& batch) {
  nb::list tensors;
  size_t number = 0;
  for (const Tensor& view : batch.tensors()) {
    DLManagedTensor* managed = batch.to_dlpack(number++);
    tensors.append(
        OwnedTensor{view.name, &managed->dl_tensor, nb::capsule(managed, delete_managed)});
  }
  return tensors;
}

void bind_tensor(nb::module_& module) {
  nb::class_<OwnedTensor>(module, "Tensor")
      .def_ro("name", &OwnedTensor::name)
      .def_prop_ro("is_bfloat16", &OwnedTensor::is_bfloat16)
      .def("numpy", &OwnedTensor::to_numpy, nb::rv_policy::reference);
}

}  // namespace loaderd::python
