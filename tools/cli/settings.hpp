#pragma once

#include "json.hpp"

namespace loaderd::cli {

// The settings in two logs' headers that are not the same, each with "name", "a" and "b".
Json compare_settings(const Json& header_a, const Json& header_b);

void print_settings(const Json& settings);

}  // namespace loaderd::cli
