#include <dlpack/dlpack.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "module.hpp"

namespace loaderd::python {
namespace {

// A consumer that takes the tensor over renames its capsule.
constexpr const char* kUnusedCapsule = "dltensor";

void delete_if_unused(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kUnusedCapsule) == 0) return;
  auto* managed = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, kUnusedCapsule));
  managed->deleter(managed);
}

struct OwnedTensor {
  OwnedTensor(Batch only, const Allocations& allocations)
      : batch(std::move(only)), view(batch.tensors().front()) {
    if (const auto found = allocations.find(view.data); found != allocations.end()) {
      allocation = found->second;
    }
  }
  OwnedTensor(OwnedTensor&&) = default;

  std::optional<int> device() const {
    return view.device_type == LOADERD_CPU ? std::nullopt : std::optional(view.device_id);
  }

  // Made here and not by `numpy.from_dlpack`, which makes unversioned tensors read-only. NumPy has
  // no bfloat16, so that comes as int16.
  nb::ndarray<nb::numpy> to_numpy() const {
    nb::object owner = nb::find(this);
    void* data = view.data;
    if (device()) {
      owner = nb::module_::import_("numpy").attr("empty")(view.bytes, "uint8");
      data = Buffer(owner).data();
      const GilReleased released;
      batch.read(0, data);
    }
    const std::vector<size_t> shape(view.shape, view.shape + view.rank);
    const uint8_t code = view.type_code == LOADERD_BFLOAT ? uint8_t{LOADERD_INT} : view.type_code;
    return {data, shape.size(), shape.data(), owner, nullptr, {code, view.type_bits, 1}};
  }

  nb::object to_dlpack() const {
    return nb::steal(PyCapsule_New(batch.to_dlpack(0), kUnusedCapsule, delete_if_unused));
  }

  nb::object allocation = nb::none();
  Batch batch;
  Tensor view;
};

}  // namespace

nb::list to_tensors(const Batch& batch, const Allocations& allocations) {
  nb::list tensors;
  for (size_t number = 0; number < loaderd_batch_tensor_count(batch.get()); ++number) {
    tensors.append(OwnedTensor(batch.select(number), allocations));
  }
  return tensors;
}

void bind_tensor(nb::module_& module) {
  using Self = const OwnedTensor&;
  nb::class_<OwnedTensor>(module, "Tensor")
      .def_prop_ro("name", [](Self self) { return self.view.name; })
      .def_prop_ro("kind", [](Self self) { return self.batch.meaning(0).kind; })
      .def_prop_ro("channels_last",
                   [](Self self) { return self.batch.meaning(0).channels_last != 0; })
      .def_prop_ro("in_list", [](Self self) { return self.batch.meaning(0).in_list != 0; })
      .def_prop_ro("is_bfloat16", [](Self self) { return self.view.type_code == LOADERD_BFLOAT; })
      .def_prop_ro("type_code", [](Self self) { return self.view.type_code; })
      .def_prop_ro("type_bits", [](Self self) { return self.view.type_bits; })
      .def_prop_ro(
          "shape",
          [](Self self) { return std::vector(self.view.shape, self.view.shape + self.view.rank); })
      .def_prop_ro("device", &OwnedTensor::device)
      .def_ro("allocation", &OwnedTensor::allocation)
      .def("numpy", &OwnedTensor::to_numpy, nb::rv_policy::reference)
      .def("to_dlpack", &OwnedTensor::to_dlpack)
      .def("copy",
           [](Self self, bool to_host) {
             const auto copy = [&] {
               const GilReleased released;
               return self.batch.copy(0, to_host);
             };
             return OwnedTensor(copy(), {});
           })
      .def("use_on", [](Self self, uintptr_t stream) { self.batch.use_on(to_pointer(stream)); });
}

}  // namespace loaderd::python
