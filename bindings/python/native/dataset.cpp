#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "module.hpp"

namespace loaderd::python {
namespace {

template <class Function>
auto without_gil(const Function& function) {
  const GilReleased released;
  return function();
}

int32_t run_signal_handlers(void*) {
  const GilHeld held;
  return PyErr_CheckSignals();
}

void open_dataset(Dataset* place, const std::string& description,
                  const std::vector<std::optional<const Dataset*>>& parts) {
  std::vector<const loaderd_dataset*> opened;
  opened.reserve(parts.size());
  for (const auto& part : parts) opened.push_back(part ? (*part)->get() : nullptr);
  loaderd_dataset* dataset = nullptr;
  const loaderd_status status = without_gil([&] {
    return loaderd_dataset_open_over(description.c_str(), opened.data(), opened.size(),
                                     run_signal_handlers, nullptr, &dataset);
  });
  if (status < 0 && PyErr_Occurred() != nullptr) nb::raise_python_error();
  check(status);
  new (place) Dataset(dataset);
}

}  // namespace

void bind_dataset(nb::module_& module) {
  using Unlocked = nb::call_guard<GilReleased>;
  nb::class_<Dataset>(module, "Dataset")
      .def("__init__", open_dataset, nb::arg(), nb::arg("parts") = nb::tuple())
      .def_static("from_index",
                  [](const nb::bytes& index) {
                    return Dataset(detail::get<loaderd_dataset*>(loaderd_dataset_from_index,
                                                                 index.data(), index.size()));
                  })
      .def_static(
          "from_pixels",
          [](const std::string& description, nb::handle array) {
            const Buffer pixels(array);
            return without_gil([&] {
              return Dataset(detail::get<loaderd_dataset*>(
                  loaderd_dataset_from_pixels, description.c_str(), pixels.data(), pixels.size()));
            });
          })
      .def("index",
           [](const Dataset& dataset) {
             const void* index = nullptr;
             const auto bytes = detail::get<size_t>(loaderd_dataset_index, dataset.get(), &index);
             return nb::bytes(index, bytes);
           })
      .def("length", &Dataset::size)
      .def("info", &Dataset::info, Unlocked())
      .def("explain", &Dataset::explain, Unlocked())
      .def("targets",
           [](const Dataset& dataset) {
             nb::list targets;
             for (const int64_t target : dataset.targets()) targets.append(target);
             return targets;
           })
      .def("names",
           [](const Dataset& dataset) {
             nb::list names;
             for (Key key{}; key.index < dataset.size(); ++key.index) {
               const std::string name = detail::json(loaderd_dataset_name, dataset.get(), &key);
               names.append(nb::steal(PyUnicode_DecodeFSDefault(name.c_str())));
             }
             return names;
           })
      .def("replacement",
           [](const Dataset& dataset, const Key& key, uint64_t attempt,
              const std::vector<uint64_t>& among) -> std::optional<Key> {
             Key other{};
             const auto status = loaderd_dataset_replacement(dataset.get(), &key, attempt,
                                                             among.data(), among.size(), &other);
             if (check(status) == LOADERD_END) return std::nullopt;
             return other;
           })
      .def("sample",
           [](const Dataset& dataset, const Key& key) {
             return to_tensors(without_gil([&] { return dataset.sample(key); }));
           })
      .def("trace", [](const Dataset& dataset, const Key& key, size_t op_count) {
        return to_tensors(without_gil([&] { return dataset.trace(key, op_count); }));
      });
}

}  // namespace loaderd::python
