#pragma once

#include "comparison.hpp"

namespace loaderd::cli {

// The settings in two logs' headers that are not the same, each with "name", "a" and "b".
Json compare_settings(const Json& header_a, const Json& header_b);

// Where a difference lies, its "cause" in a sentence, and what `blame` adds if the data is at hand.
Json diagnose(const Difference& difference);

void print_diagnosis(const Json& diagnosis);

}  // namespace loaderd::cli
