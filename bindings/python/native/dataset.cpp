#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "module.hpp"

namespace loaderd::python {
namespace {

template <class Function>
auto without_gil(const Function& function) {
  const nb::gil_scoped_release released;
  return function();
}

}  // namespace

void bind_dataset(nb::module_& module) {
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<Dataset>(module, "Dataset")
      .def(nb::init<const std::string&>(), Unlocked())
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
           [](const Dataset& dataset, const Key& key, uint64_t attempt) -> std::optional<Key> {
             Key other{};
             const auto status = loaderd_dataset_replacement(dataset.get(), &key, attempt, &other);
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
