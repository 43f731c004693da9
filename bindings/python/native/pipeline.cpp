#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "module.hpp"

namespace loaderd::python {
namespace {

// Height, width, channels and whether those come first.
using Layout = std::optional<std::array<int32_t, 4>>;
// Its kind, and its values.
using Step = std::array<int32_t, 5>;

loaderd_image to_image(const Buffer& buffer, const Layout& layout) {
  const auto [height, width, channels, first] = layout.value_or(std::array<int32_t, 4>{});
  return {buffer.data(), buffer.size(), height, width, channels, first};
}

// `allocate` takes a type code, its bits, a shape and whether channels are last. It returns an
// object and the address of its memory.
struct Placement {
  nb::handle allocate;
  nb::object result;
  std::exception_ptr failure;
};

void* place(void* context, const loaderd_tensor* tensor, int32_t channels_last) noexcept {
  auto& placement = *static_cast<Placement*>(context);
  const GilHeld held;
  try {
    const nb::tuple shape = nb::make_tuple(tensor->shape[0], tensor->shape[1], tensor->shape[2]);
    const auto [result, address] = nb::cast<std::pair<nb::object, uintptr_t>>(sleep_if_ended([&] {
      return placement.allocate(tensor->type_code, tensor->type_bits, shape, channels_last != 0);
    }));
    placement.result = result;
    return to_pointer(address);
  } catch (...) {
    placement.failure = std::current_exception();
    return nullptr;
  }
}

std::pair<nb::object, bool> render(const Pipeline& pipeline, nb::handle data, const Layout& layout,
                                   const std::vector<Step>& given, uint64_t seed,
                                   nb::handle allocate) {
  std::vector<loaderd_step> steps;
  steps.reserve(given.size());
  for (const Step& step : given) {
    steps.push_back(
        {static_cast<decltype(loaderd_step::kind)>(step[0]), {step[1], step[2], step[3], step[4]}});
  }
  const Buffer buffer(data);
  const loaderd_image image = to_image(buffer, layout);
  const Key key{seed, 0, 0, 0, 0};
  Placement placement{allocate, {}, {}};
  const loaderd_rendering rendering{steps.data(), steps.size(), place, &placement};
  int32_t in_lanes = 0;
  loaderd_status status = LOADERD_OK;
  {
    const GilReleased released;
    status = loaderd_pipeline_render(pipeline.get(), &image, &key, &rendering, &in_lanes);
  }
  if (placement.failure) std::rethrow_exception(placement.failure);
  check(status);
  return {placement.result, in_lanes != 0};
}

}  // namespace

void bind_pipeline(nb::module_& module) {
  nb::class_<Pipeline>(module, "Pipeline")
      .def(nb::init<const std::string&>())
      .def("render", render, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg())
      .def(
          "explain",
          [](const Pipeline& pipeline, nb::handle data, const Layout& layout, uint64_t seed) {
            return pipeline.explain(to_image(Buffer(data), layout), {seed, 0, 0, 0, 0});
          },
          nb::arg(), nb::arg().none(), nb::arg());
  module.def("is_plain_jpeg", [](const nb::bytes& file) {
    return loaderd_is_plain_jpeg(file.data(), file.size()) != 0;
  });
}

}  // namespace loaderd::python
