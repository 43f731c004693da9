#include "bindings/c/guard.hpp"
#include "loader/clouds/point_op.hpp"
#include "loader/dataset.hpp"
#include "loader/ops/op_builder.hpp"

namespace loaderd {
namespace {

template <class Kind>
void list_kinds(std::vector<Report>& kinds) {
  for (const auto& [name, kind] : Registry<Kind>::all()) {
    std::vector<Report> parameters;
    // The first parameter is the key that names the kind.
    for (const Parameter& parameter : std::span(kind.parameters).subspan(1)) {
      Report& entry = parameters.emplace_back().set("name", parameter.name);
      if (parameter.default_json != nullptr) {
        entry.set("default", Report::from_json(parameter.default_json));
      }
    }
    kinds.emplace_back()
        .set("name", name)
        .set("summary", kind.summary)
        .set("parameters", parameters);
  }
}

}  // namespace
}  // namespace loaderd

using namespace loaderd;

loaderd_status loaderd_catalog(char** json) {
  return guard([&] {
    std::vector<Report> ops;
    std::vector<Report> datasets;
    list_kinds<OpKind>(ops);
    list_kinds<clouds::PointOpKind>(ops);
    list_kinds<DatasetKind>(datasets);
    give_json(Report().set("ops", ops).set("datasets", datasets).dump(), json);
  });
}

loaderd_status loaderd_check_op(const char* description) {
  return guard([&] {
    using PointOps = Registry<clouds::PointOpKind>;
    const Value op = Value::parse(given(description, "description"), "the op");
    if (!PointOps::all().contains(op["op"].text())) return check_op(op);
    const auto [kind, arguments] = PointOps::resolve(op);
    kind.make(arguments);
  });
}
