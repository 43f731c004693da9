#include "comparison.hpp"

namespace loaderd::cli {
namespace {

bool should_have(const Lane& lane, Place place) {
  return lane.settled && lane.steps.front().first <= place && place <= *lane.settled;
}

bool same(const LoggedSample& a, const LoggedSample& b) {
  return a.digest == b.digest && a.key.index == b.key.index && a.key.source == b.key.source;
}

void compare_lanes(const Lane& lane_a, const Lane& lane_b, Comparison& result) {
  LaneReader a(lane_a);
  LaneReader b(lane_b);
  while (a.front() || b.front()) {
    Difference pair{a.front(), b.front()};
    if (pair.a && pair.b && pair.a->place != pair.b->place) {
      (pair.a->place < pair.b->place ? pair.b : pair.a).reset();
    }
    if (pair.a) a.pop();
    if (pair.b) b.pop();
    const Place place = pair.either().place;
    const bool both = pair.a && pair.b;
    if (!both && !should_have(pair.a ? lane_b : lane_a, place)) {
      ++(pair.a ? result.only_a : result.only_b);
      continue;
    }
    ++result.compared;
    if (both && same(*pair.a, *pair.b)) continue;
    ++result.differing;
    if (!result.first || place < result.first->either().place) result.first = pair;
  }
}

}  // namespace

Comparison compare(const Log& a, const Log& b) {
  const Lane none;
  Comparison result;
  for (const auto& [number, lane] : a.lanes()) {
    compare_lanes(lane, b.lanes().contains(number) ? b.lanes().at(number) : none, result);
  }
  for (const auto& [number, lane] : b.lanes()) {
    if (!a.lanes().contains(number)) compare_lanes(none, lane, result);
  }
  return result;
}

}  // namespace loaderd::cli
