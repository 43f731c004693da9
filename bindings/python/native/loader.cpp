#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "module.hpp"

namespace loaderd::python {
namespace {

// How long a signal that another thread received can go unnoticed.
constexpr int32_t kSignalCheckMs = 50;

class PythonLoader {
 public:
  PythonLoader(const Dataset& dataset, const char* options, nb::handle work) {
    const loaderd_hooks hooks = work.is_none() ? loaderd_hooks{} : make_hooks(work);
    loader_.reset(detail::get<loaderd_loader*>(loaderd_open_with_hooks, dataset.get(), options,
                                               nullptr, work.is_none() ? nullptr : &hooks),
                  loaderd_close);
  }

  // Always without the GIL: another thread may hold the loader's lock and be waiting to run a hook.
  template <class Function, class... Arguments>
  loaderd_status call(Function function, Arguments... arguments) const {
    // A call under way on another thread keeps the loader open until it returns.
    const std::shared_ptr<loaderd_loader> loader = loader_;
    if (!loader) throw Error(LOADERD_ERROR_ARGUMENT, "the loader is closed");
    loaderd_status status = LOADERD_OK;
    {
      const GilReleased released;
      status = function(loader.get(), arguments...);
    }
    return check_hooked(status);
  }

  template <class Function>
  std::string json(Function function) const {
    return detail::json([&](char** text) { return call(function, text); });
  }

  std::optional<nb::list> next() const {
    while (call(loaderd_wait, kSignalCheckMs) == LOADERD_PENDING) {
      if (PyErr_CheckSignals() != 0) nb::raise_python_error();
    }
    // A signal that is raised later would lose the batch.
    if (PyErr_CheckSignals() != 0) nb::raise_python_error();
    loaderd_batch* batch = nullptr;
    if (call(loaderd_next, nullptr, &batch) == LOADERD_END) return std::nullopt;
    return to_tensors(Batch(batch));
  }

  void close() { loader_.reset(); }

 private:
  std::shared_ptr<loaderd_loader> loader_;
};

void bind_progress(nb::module_& module) {
  nb::class_<loaderd_progress>(module, "Progress")
      .def_ro("seed", &loaderd_progress::seed)
      .def_ro("epoch", &loaderd_progress::epoch)
      .def_ro("step", &loaderd_progress::step)
      .def_ro("steps", &loaderd_progress::steps)
      .def_ro("position", &loaderd_progress::position)
      .def_ro("digest", &loaderd_progress::digest);
}

}  // namespace

void bind_loader(nb::module_& module) {
  using Self = const PythonLoader&;
  using Indices = const std::vector<uint64_t>&;
  bind_progress(module);
  nb::class_<PythonLoader>(module, "Loader")
      .def(nb::init<const Dataset&, const char*, nb::handle>(), nb::arg(), nb::arg(),
           nb::arg().none())
      .def("close", &PythonLoader::close)
      .def("next", &PythonLoader::next)
      .def("begin_epoch", [](Self self) { self.call(loaderd_begin_epoch); })
      .def("prefetch", [](Self self) { self.call(loaderd_prefetch); })
      .def("pause", [](Self self) { self.call(loaderd_pause); })
      .def("set_epoch", [](Self self, uint64_t epoch) { self.call(loaderd_set_epoch, epoch); })
      .def("save_state", [](Self self) { return self.json(loaderd_save_state); })
      .def("load_state", [](Self self, const char* state,
                            bool strict) { self.call(loaderd_load_state, state, strict); })
      .def("stats", [](Self self) { return self.json(loaderd_stats); })
      .def("progress",
           [](Self self) {
             loaderd_progress progress{};
             self.call(loaderd_get_progress, &progress);
             return progress;
           })
      .def("room",
           [](Self self) {
             size_t batches = 0;
             self.call(loaderd_room, &batches);
             return batches;
           })
      .def("skip", [](Self self,
                      Indices indices) { self.call(loaderd_skip, indices.data(), indices.size()); })
      .def("push",
           [](Self self, Indices indices, const nb::bytes& payload, int32_t worker) {
             self.call(loaderd_push, indices.data(), indices.size(), payload.data(), payload.size(),
                       worker);
           })
      .def("push_end", [](Self self) { self.call(loaderd_push_end); });
}

}  // namespace loaderd::python
