#include "loader/image/pixels/side_taps.hpp"

#include <algorithm>
#include <vector>

#include "loader/image/pixels/any_filter.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/image/pixels/side_taps.cpp"
#include <hwy/foreach_target.h>

#include "loader/image/pixels/weighted_sum-inl.hpp"

// The compiler vectorises the loops over lanes, so the arithmetic stays that of filter_weights.hpp.
HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {
namespace {

using Lanes = int32_t[kLanes];

// Which resized pixel an output is.
HWY_INLINE int resized_index(const Side& side, int output) {
  const int kept = std::min(output, side.count - 1);
  return side.start + (side.reversed ? side.count - 1 - kept : kept);
}

HWY_INLINE void pack_digits(const Lanes (&weights)[kGroupTaps], int32_t* HWY_RESTRICT digits) {
  HWY_UNROLL(4)
  for (int digit = 0; digit < kDigits; ++digit) {
    for (int lane = 0; lane < kLanes; ++lane) {
      uint32_t group = 0;
      HWY_UNROLL(4)
      for (int tap = 0; tap < kGroupTaps; ++tap)
        group |= placed_digit(weights[tap][lane], digit, tap);
      digits[digit * kLanes + lane] = static_cast<int32_t>(group);
    }
  }
}

int32_t* reserve_digits(SideTaps& plan, int taps) {
  plan.taps = taps;
  plan.groups = (taps + kGroupTaps - 1) / kGroupTaps;
  return plan.digits.reserve(static_cast<size_t>(plan.padded_outputs) * plan.groups * kDigits);
}

void plan_nearest(const Side side, SideTaps& plan) {
  int32_t* first = plan.first.data();
  NearestWalk walk(side.source, side.resized);
  for (int skipped = 0; skipped < side.start; ++skipped) walk.next();
  const int source_start = NearestWalk(walk).next();
  for (int output = 0; output < side.count; ++output) first[output] = walk.next() - source_start;
  plan.source_start = source_start;
  plan.source_count = first[side.count - 1] + 1;
  if (side.reversed) std::reverse(first, first + side.count);
  std::fill(first + side.count, first + plan.padded_outputs, first[side.count - 1]);

  Lanes weights[kGroupTaps] = {};
  std::fill_n(weights[0], kLanes, kUnitWeight);
  int32_t* digits = reserve_digits(plan, 1);
  for (int output = 0; output < plan.padded_outputs; output += kLanes) {
    pack_digits(weights, digits + static_cast<size_t>(output) * kDigits);
  }
}

HWY_INLINE int most_taps(const Side& side, const SmoothFilter& filter) {
  Lanes most = {};
  for (int output = 0; output < side.count; output += kLanes) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const int index = resized_index(side, output + lane);
      most[lane] = std::max(most[lane], filter.end_tap(index) - filter.first_tap(index));
    }
  }
  return *std::max_element(most, most + kLanes);
}

// The filters of one vector of outputs.
struct LaneFilters {
  Lanes index, reach_begin, reach_end, first;

  HWY_INLINE double response(const auto& filter, int lane, int tap) const {
    const int source = first[lane] + tap;
    const bool reached = (source >= reach_begin[lane]) & (source < reach_end[lane]);
    return filter.response(index[lane], source) * static_cast<int>(reached);
  }
};

template <class Response>
HWY_INLINE void weigh(Response response, int taps, int32_t* digits) {
  double totals[kLanes] = {};
  for (int tap = 0; tap < taps; ++tap) {
    for (int lane = 0; lane < kLanes; ++lane) totals[lane] += response(lane, tap);
  }
  for (int tap = 0; tap < taps; tap += kGroupTaps, digits += kGroupInts) {
    Lanes weights[kGroupTaps] = {};
    for (int member = 0; member < std::min(kGroupTaps, taps - tap); ++member) {
      for (int lane = 0; lane < kLanes; ++lane) {
        weights[member][lane] = SmoothFilter::weight(response(lane, tap + member), totals[lane]);
      }
    }
    pack_digits(weights, digits);
  }
}

HWY_INLINE void weigh(const SmoothFilter& filter, const LaneFilters& lanes, int taps,
                      int32_t* digits) {
  weigh([&](int lane, int tap) HWY_ATTR { return lanes.response(filter, lane, tap); }, taps,
        digits);
}

// Its sines are too dear to compute twice.
void weigh(const AnyFilter& filter, const LaneFilters& lanes, int taps, int32_t* digits) {
  std::vector<double> all(static_cast<size_t>(taps) * kLanes);
  for (size_t at = 0; at < all.size(); ++at)
    all[at] = lanes.response(filter, at % kLanes, at / kLanes);
  weigh([&](int lane, int tap) HWY_ATTR { return all[tap * kLanes + lane]; }, taps, digits);
}

template <class Curve>
HWY_INLINE void plan_with(const Curve& filter, const Side& side, SideTaps& plan) {
  const int source_start = filter.first_tap(side.start);
  const int source_end = filter.end_tap(side.start + side.count - 1);
  const int taps = most_taps(side, filter);
  plan.source_start = source_start;
  plan.source_count = source_end - source_start;
  int32_t* digits = reserve_digits(plan, taps);
  for (int output = 0; output < plan.padded_outputs; output += kLanes) {
    LaneFilters lanes;
    int32_t* first = plan.first.data() + output;
    for (int lane = 0; lane < kLanes; ++lane) {
      lanes.index[lane] = resized_index(side, output + lane);
      lanes.reach_begin[lane] = filter.first_tap(lanes.index[lane]);
      lanes.reach_end[lane] = filter.end_tap(lanes.index[lane]);
      // Near the end the weightless taps go in front, so that none lies outside the source.
      lanes.first[lane] = std::min(lanes.reach_begin[lane], source_end - taps);
      first[lane] = lanes.first[lane] - source_start;
    }
    weigh(filter, lanes, taps, digits + static_cast<size_t>(output) * plan.groups * kDigits);
  }
}

// The filter is a template argument to keep its choice out of the loops.
template <Filter kFilter>
HWY_FLATTEN void plan_smooth(const Side side, SideTaps& plan) {
  plan_with(SmoothFilter(side.source, side.resized, kFilter), side, plan);
}

}  // namespace

void plan_side(const Side& side, SideTaps& plan) {
  plan.padded_outputs = round_up(side.count, kLanes * sizeof(int32_t));
  plan.first.reserve(plan.padded_outputs);
  switch (filter_for_side(side.source, side.resized, side.filter)) {
    case Filter::nearest:
      return plan_nearest(side, plan);
    case Filter::bilinear:
      return plan_smooth<Filter::bilinear>(side, plan);
    case Filter::bicubic:
      return plan_smooth<Filter::bicubic>(side, plan);
    default:
      return plan_with(AnyFilter(side.source, side.resized, side.filter), side, plan);
  }
}

}  // namespace loaderd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace loaderd {

HWY_EXPORT(plan_side);

void SideTaps::plan(const Side& side) { HWY_DYNAMIC_DISPATCH(plan_side)(side, *this); }

}  // namespace loaderd
#endif
