#include "module.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

namespace loaderd::python {
namespace {

void translate(const std::exception_ptr& exception, void*) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    const nb::object type =
        nb::module_::import_("loaderd._errors").attr("BY_STATUS")[nb::int_(error.status())];
    // A message may hold a file name that is not UTF-8.
    const auto length = static_cast<Py_ssize_t>(std::strlen(error.what()));
    const nb::object message =
        nb::steal(PyUnicode_DecodeUTF8(error.what(), length, "backslashreplace"));
    PyErr_SetObject(type.ptr(), message.ptr());
  }
}

// Only a hint, so a refusal is no error.
void prefer_huge_pages(uintptr_t address, size_t bytes) {
  const size_t before = address % getpagesize();
  madvise(to_pointer(address - before), bytes + before, MADV_HUGEPAGE);
}

}  // namespace
}  // namespace loaderd::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace loaderd;
  using namespace loaderd::python;
  // A batch that the user keeps in a global is not a leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);

  module.def("version", loaderd_version);
  module.def("catalog", [] { return detail::json(loaderd_catalog); });
  module.def("check_op", [](const char* description) { check(loaderd_check_op(description)); });
  module.def("launcher_rank", [] {
    std::pair<uint64_t, uint64_t> rank;
    check(loaderd_launcher_rank(&rank.first, &rank.second));
    return rank;
  });
  module.def("prefer_huge_pages", prefer_huge_pages);
  bind_tensor(module);
  bind_hashing(module);
  bind_seeding(module);
  bind_dataset(module);
  bind_pipeline(module);
  bind_task(module);
  bind_loader(module);
}
