#include "loader/image/pixels/simd.hpp"

#include <hwy/targets.h>
#include <strings.h>

#include <cstdlib>

#include "loader/base/error.hpp"
#include "loader/base/joined.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/image/pixels/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

namespace loaderd::HWY_NAMESPACE {
int64_t dispatched_target() { return HWY_TARGET; }
}  // namespace loaderd::HWY_NAMESPACE

#if HWY_ONCE
namespace loaderd {
namespace {

HWY_EXPORT(dispatched_target);

// Read before any limit hides some of them. A lower bit is a more capable target.
const std::vector<int64_t>& available_targets() {
  static const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

int64_t target_named(const char* name) {
  for (const int64_t target : available_targets()) {
    if (strcasecmp(name, hwy::TargetName(target)) == 0) return target;
  }
  fail(ErrorKind::argument, "LOADERD_SIMD is '{}', but the targets available here are {}", name,
       joined(simd_targets()));
}

}  // namespace

void select_simd_target() {
  const char* name = std::getenv("LOADERD_SIMD");
  const int64_t best = name && *name ? target_named(name) : available_targets().front();
  hwy::DisableTargets(best - 1);
}

std::string simd_target() { return hwy::TargetName(HWY_DYNAMIC_DISPATCH(dispatched_target)()); }

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const int64_t target : available_targets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

}  // namespace loaderd
#endif
