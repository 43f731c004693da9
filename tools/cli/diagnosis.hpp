#pragma once

#include "comparison.hpp"

namespace loaderd::cli {

// Where a difference lies, its "cause" in a sentence, and what `blame` adds if the data is at hand.
Json diagnose(const Difference& difference);

void print_diagnosis(const Json& diagnosis);

}  // namespace loaderd::cli
