#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "module.hpp"

namespace loaderd::python {
namespace {

// How long a signal that another thread received can go unnoticed.
constexpr int32_t kSignalCheckMs = 50;

// What the allocator leaves for the `next` that is under way on this thread.
struct Delivery {
  Allocations allocations;
  std::exception_ptr failure;
};
thread_local Delivery* delivery = nullptr;

// `context` is a function of the size and the device, which returns an address and its owner. The
// owner goes to Python with the tensor, so the library has nothing to free.
void* allocate(void* context, uint64_t bytes, int32_t device_id, void* /*stream*/) noexcept {
  const GilHeld held;
  try {
    const auto [address, owner] = nb::cast<std::pair<uintptr_t, nb::object>>(sleep_if_ended(
        [&] { return nb::handle(static_cast<PyObject*>(context))(bytes, device_id); }));
    return delivery->allocations.emplace(to_pointer(address), owner).first->first;
  } catch (...) {
    delivery->failure = std::current_exception();
    return nullptr;
  }
}

class PythonLoader {
 public:
  PythonLoader(const Dataset& dataset, const char* options, nb::handle work,
               nb::object allocate_with)
      : allocate_with_(std::move(allocate_with)) {
    const loaderd_allocator allocator{allocate_with_.ptr(), allocate, [](void*, void*) {}};
    const loaderd_hooks hooks = work.is_none() ? loaderd_hooks{} : make_hooks(work);
    loader_.reset(detail::get<loaderd_loader*>(loaderd_open_with_hooks, dataset.get(), options,
                                               allocate_with_.is_none() ? nullptr : &allocator,
                                               work.is_none() ? nullptr : &hooks),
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

  // Appends the batch, or None at the pass's end. An interrupt could lose a returned value.
  void next(nb::list& held, uintptr_t stream) const {
    while (call(loaderd_wait, kSignalCheckMs) == LOADERD_PENDING) {
      if (PyErr_CheckSignals() != 0) nb::raise_python_error();
    }
    loaderd_batch* batch = nullptr;
    Delivery own;
    const loaderd_status status = call([&](loaderd_loader* loader) {
      Delivery* const outer = std::exchange(delivery, &own);
      const loaderd_status result = loaderd_next(loader, to_pointer(stream), &batch);
      delivery = outer;
      return own.failure ? LOADERD_OK : result;
    });
    if (own.failure) std::rethrow_exception(own.failure);
    if (status == LOADERD_END) return held.append(nb::none());
    held.append(to_tensors(Batch(batch, to_pointer(stream)), own.allocations));
  }

  void close() { loader_.reset(); }

 private:
  nb::object allocate_with_;
  std::shared_ptr<loaderd_loader> loader_;
};

// An epoch and a position.
using Place = std::pair<uint64_t, uint64_t>;

loaderd_place from_pair(Place place) { return {place.first, place.second}; }

void bind_places(nb::module_& module) {
  nb::class_<loaderd_places> places(module, "Places");
  const auto define = [&](const char* name, loaderd_place loaderd_places::* member) {
    places.def_prop_ro(name, [member](const loaderd_places& self) {
      return Place{(self.*member).epoch, (self.*member).position};
    });
  };
  define("present", &loaderd_places::present);
  define("saved", &loaderd_places::saved);
  define("earlier", &loaderd_places::earlier);
  define("upcoming", &loaderd_places::upcoming);
  places.def_ro("steps_left", &loaderd_places::steps_left);
}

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
  bind_places(module);
  bind_progress(module);
  nb::class_<PythonLoader>(module, "Loader")
      .def(nb::init<const Dataset&, const char*, nb::handle, nb::object>(), nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg("allocate") = nb::none())
      .def("close", &PythonLoader::close)
      .def("next", &PythonLoader::next, nb::arg(), nb::arg("stream") = 0)
      .def("begin_epoch", [](Self self) { self.call(loaderd_begin_epoch); })
      .def("prefetch", [](Self self) { self.call(loaderd_prefetch); })
      .def("pause", [](Self self) { self.call(loaderd_pause); })
      .def("set_epoch", [](Self self, uint64_t epoch) { self.call(loaderd_set_epoch, epoch); })
      .def("save_state", [](Self self) { return self.json(loaderd_save_state); })
      .def("save_state_at",
           [](Self self, Place place) {
             return detail::json([&](char** text) {
               return self.call(loaderd_save_state_at, from_pair(place), text);
             });
           })
      .def("seek", [](Self self, Place place) { self.call(loaderd_seek, from_pair(place)); })
      .def("reseed", [](Self self, uint64_t seed,
                        uint64_t first_epoch) { self.call(loaderd_reseed, seed, first_epoch); })
      .def("places",
           [](Self self) {
             loaderd_places places{};
             self.call(loaderd_get_places, &places);
             return places;
           })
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
