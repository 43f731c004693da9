#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "module.hpp"

namespace loaderd::python {
namespace {

// Height, width, channels and whether those come first.
using Layout = std::optional<std::array<int32_t, 4>>;
// Its kind, and its values.
using Step = std::vector<double>;

loaderd_image to_image(const Buffer& buffer, const Layout& layout) {
  const auto [height, width, channels, first] = layout.value_or(std::array<int32_t, 4>{});
  return {buffer.data(), buffer.size(), height, width, channels, first};
}

// `allocate` takes a type code, its bits, a shape and whether channels are last. It returns an
// object and the address of its memory.
struct Placement {
  nb::handle allocate;
  nb::object result;  // a list, if there are views
  std::exception_ptr failure;
};

void* place(void* context, const loaderd_tensor* tensor, const loaderd_meaning* meaning) noexcept {
  auto& placement = *static_cast<Placement*>(context);
  const GilHeld held;
  try {
    const nb::tuple shape = nb::make_tuple(tensor->shape[0], tensor->shape[1], tensor->shape[2]);
    const auto [result, address] = nb::cast<std::pair<nb::object, uintptr_t>>(sleep_if_ended([&] {
      return placement.allocate(tensor->type_code, tensor->type_bits, shape,
                                meaning->channels_last != 0);
    }));
    if (meaning->in_list == 0) {
      placement.result = result;
    } else {
      if (!placement.result) placement.result = nb::list();
      nb::borrow<nb::list>(placement.result).append(result);
    }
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
    loaderd_step& made = steps.emplace_back();
    made.kind = static_cast<decltype(made.kind)>(static_cast<int>(step.at(0)));
    std::copy_n(step.begin() + 1, std::min(step.size() - 1, std::size(made.values)), made.values);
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
  module.def("plain_jpeg_size", [](const nb::bytes& file) -> std::optional<std::pair<int, int>> {
    std::array<int32_t, 2> size{};
    if (loaderd_is_plain_jpeg(file.data(), file.size(), size.data()) == 0) return std::nullopt;
    return std::pair(size[0], size[1]);
  });
}

}  // namespace loaderd::python
