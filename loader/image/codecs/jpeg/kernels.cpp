#include "loader/image/codecs/jpeg/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/image/codecs/jpeg/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Even for targets that they leave empty: their guards must toggle with every target.
#include "loader/image/codecs/jpeg/color-inl.hpp"
#include "loader/image/codecs/jpeg/idct-inl.hpp"
#include "loader/image/codecs/jpeg/lanes-inl.hpp"
#include "loader/image/codecs/jpeg/search-inl.hpp"

namespace loaderd::jpeg::HWY_NAMESPACE {

const Kernels* target_kernels() {
#if LOADERD_HAS_AVX2
  static constexpr Kernels kKernels{kGroupLanes, unstuff,          run_lanes,
                                    find_blocks, transform_blocks, convert_row};
  return &kKernels;
#else
  return nullptr;
#endif
}

}  // namespace loaderd::jpeg::HWY_NAMESPACE

#if HWY_ONCE
namespace loaderd::jpeg {

HWY_EXPORT(target_kernels);

const Kernels* current_kernels() { return HWY_DYNAMIC_DISPATCH(target_kernels)(); }

}  // namespace loaderd::jpeg
#endif
