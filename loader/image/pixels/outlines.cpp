#include "loader/image/pixels/outlines.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "loader/sample/stored_objects.hpp"

namespace loaderd {
namespace {

constexpr int kSteps = StoredObjects::kPolygonSteps;

struct Step {
  int x;
  int y;
};

// Calls `visit` with each point of a line, on the fine grid. They are the same in both directions.
void walk_edge(Step from, Step to, auto visit) {
  const bool is_steep = std::abs(to.x - from.x) < std::abs(to.y - from.y);
  if (is_steep) {
    from = {from.y, from.x};
    to = {to.y, to.x};
  }
  const auto [first, last] = std::ranges::minmax(from, to, {}, &Step::x);
  const int length = last.x - first.x;
  const double slope = length == 0 ? 0 : static_cast<double>(last.y - first.y) / length;
  for (int done = 0; done <= length; ++done) {
    const int along = from.x > to.x ? length - done : done;
    // Toward zero, and so unlike any rounding function where it is negative.
    const double shifted = first.y + slope * along + 0.5;
    const auto across = static_cast<int>(shifted);
    visit(is_steep ? Step{across, first.x + along} : Step{first.x + along, across});
  }
}

// The places, counted down the columns, at which the polygon begins or ends.
std::vector<int64_t> find_crossings(std::span<const int32_t> corners, Size size) {
  std::vector<int64_t> crossings;
  std::optional<Step> before;
  const auto visit = [&](Step step) {
    const Step other = std::exchange(before, step).value_or(step);
    const int x = step.x < other.x ? step.x : step.x - 1;
    const bool passes_a_centre = step.x != other.x && x >= 0 && x % kSteps == kSteps / 2;
    if (!passes_a_centre || x / kSteps >= size.width) return;
    const int y = std::clamp((std::min(step.y, other.y) + kSteps / 2) / kSteps, 0, size.height);
    crossings.push_back(int64_t{x / kSteps} * size.height + y);
  };
  for (size_t at = 0; at < corners.size(); at += 2) {
    const size_t next = (at + 2) % corners.size();
    walk_edge({corners[at], corners[at + 1]}, {corners[next], corners[next + 1]}, visit);
  }
  std::ranges::sort(crossings);
  return crossings;
}

void paint_between(std::vector<int64_t> crossings, uint16_t bit, const Mask& mask) {
  const auto [width, height] = mask.size();
  crossings.push_back(mask.size().pixels());
  for (size_t at = 0; at + 1 < crossings.size(); at += 2) {
    for (int64_t place = crossings[at]; place < crossings[at + 1];) {
      const auto top = static_cast<int>(place % height);
      const int64_t count = std::min<int64_t>(crossings[at + 1] - place, height - top);
      uint16_t* pixel = mask.row(top) + place / height;
      for (int64_t y = 0; y < count; ++y) pixel[y * width] |= bit;
      place += count;
    }
  }
}

}  // namespace

void paint_outlines(std::span<const int32_t> words, uint16_t bit, const Mask& mask) {
  while (!words.empty()) {
    const std::span values = words.subspan(2, words[1]);
    std::vector<int64_t> crossings(values.begin(), values.end());
    if (words[0] == StoredObjects::kRuns) {
      std::partial_sum(crossings.begin(), crossings.end(), crossings.begin());
    } else {
      crossings = find_crossings(values, mask.size());
    }
    paint_between(std::move(crossings), bit, mask);
    words = words.subspan(2 + values.size());
  }
}

}  // namespace loaderd
