#pragma once

#include <string>
#include <vector>

namespace loaderd {

// Limits every vector kernel to the target that LOADERD_SIMD names, in any letter case, or lifts
// the limit if that is unset or empty. Throws an argument Error for a name not in `simd_targets()`.
void select_simd_target();

// The Highway target in use.
std::string simd_target();

// The targets that this build has and this processor runs, the most capable first.
std::vector<std::string> simd_targets();

}  // namespace loaderd
