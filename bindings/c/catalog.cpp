#include <utility>

#include "bindings/c/guard.hpp"
#include "loader/datasets/dataset.hpp"
#include "loader/transform/op.hpp"

namespace loaderd {
namespace {

template <class Kind>
std::vector<Report> list_kinds(const Registry<Kind>& registry) {
  std::vector<Report> kinds;
  for (const auto& [name, kind] : registry.all()) {
    std::vector<Report> parameters;
    // The first parameter is the key that names the kind.
    for (const Parameter& parameter : std::span(kind.parameters).subspan(1)) {
      Report& entry = parameters.emplace_back()
                          .set("name", parameter.name)
                          .set("takes", kTakesNames[std::to_underlying(parameter.takes)]);
      if (parameter.default_json != nullptr) {
        entry.set("default", Report::from_json(parameter.default_json));
      }
    }
    kinds.emplace_back()
        .set("name", name)
        .set("summary", kind.summary)
        .set("parameters", parameters);
  }
  return kinds;
}

}  // namespace
}  // namespace loaderd

using namespace loaderd;

loaderd_status loaderd_catalog(char** json) {
  return guard([&] {
    give_json(Report()
                  .set("ops", list_kinds(Registry<OpKind>::registered()))
                  .set("datasets", list_kinds(dataset_kinds()))
                  .dump(),
              json);
  });
}

loaderd_status loaderd_check_op(const char* description) {
  return guard([&] {
    const Value op = Value::parse(given(description, "description"), "the op");
    Registry<OpKind>::registered().resolve(op).first.maker.check(op);
  });
}
