#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace loaderd::testing {

// The files below `../shared/data/<folder>`, sorted. Prints that the test is skipped, and returns
// none, when that data is absent.
std::vector<std::string> shared_files(const std::string& folder);

std::vector<uint8_t> read_file(const std::string& path);

}  // namespace loaderd::testing
