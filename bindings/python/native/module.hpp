#pragma once

#include <loaderd_tasks.h>
#include <nanobind/nanobind.h>

#include <loaderd.hpp>
#include <map>

#include "gil.hpp"

namespace nb = nanobind;

// The Python package's view of the C interface. Each file binds one part.
namespace loaderd::python {

void bind_tensor(nb::module_& module);
void bind_dataset(nb::module_& module);
void bind_loader(nb::module_& module);
void bind_pipeline(nb::module_& module);
void bind_task(nb::module_& module);
void bind_hashing(nb::module_& module);
void bind_seeding(nb::module_& module);

// The objects that own a framework's device memory, by address.
using Allocations = std::map<void*, nb::object>;
// A list of `Tensor`s, each of which keeps only its own memory.
nb::list to_tensors(const Batch& batch, const Allocations& allocations = {});

// Frameworks give streams and addresses as numbers.
inline void* to_pointer(uintptr_t number) {
  return reinterpret_cast<void*>(number);  // NOLINT(performance-no-int-to-ptr)
}

// Hooks that call the methods of `work`, which must outlive their use.
loaderd_hooks make_hooks(nb::handle work);
// Like `check`, but raises the exception that interrupted a hook on this thread.
loaderd_status check_hooked(loaderd_status status);

// The bytes of an object with the buffer protocol.
class Buffer {
 public:
  explicit Buffer(nb::handle object) {
    if (PyObject_GetBuffer(object.ptr(), &view_, PyBUF_ANY_CONTIGUOUS) != 0)
      nb::raise_python_error();
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { PyBuffer_Release(&view_); }

  void* data() const { return view_.buf; }
  size_t size() const { return view_.len; }

 private:
  Py_buffer view_{};
};

}  // namespace loaderd::python
