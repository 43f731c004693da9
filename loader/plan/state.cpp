#include "loader/plan/state.hpp"

#include <vector>

#include "loader/base/error.hpp"
#include "loader/base/joined.hpp"
#include "loader/base/report.hpp"
#include "loader/base/value.hpp"

namespace loaderd {
namespace {

constexpr int64_t kVersion = 1;

}  // namespace

std::string State::to_json() const {
  return Report()
      .set("version", kVersion)
      .set("seed", seed)
      .set("epoch", place.epoch)
      .set("position", place.position)
      .set("dataset", identity.dataset)
      .set("pipeline", identity.pipeline)
      .set("order", identity.order)
      .dump();
}

State State::from_json(std::string_view json) try {
  const Value state = Value::parse(json, "the saved state");
  if (const int64_t version = state["version"].integer(1, INT64_MAX); version > kVersion) {
    fail(ErrorKind::state, "the saved state has format version {}, and this loaderd reads up to {}",
         version, kVersion);
  }
  const auto count = [&](const char* key) -> uint64_t { return state[key].integer(0, INT64_MAX); };
  return {state["seed"].unsigned_integer(),
          {count("epoch"), count("position")},
          {state["dataset"].text(), state["pipeline"].text(), state["order"].text()}};
} catch (const Error& error) {
  throw Error(ErrorKind::state, error.what());
}

void State::require(const Identity& present) const {
  std::vector<std::string> changed;
  if (identity.dataset != present.dataset) changed.emplace_back("the dataset");
  if (identity.pipeline != present.pipeline) changed.emplace_back("the pipeline");
  if (identity.order != present.order) {
    changed.emplace_back(formatted("the order (was {}, is {})", identity.order, present.order));
  }
  if (changed.empty()) return;
  fail(ErrorKind::state,
       "{} changed since this state was saved; load it with strict=False to go on from epoch {}, "
       "position {} regardless",
       joined(changed, " and "), place.epoch, place.position);
}

}  // namespace loaderd
