#include "tests/support/files.hpp"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>

namespace loaderd::testing {

std::vector<std::string> shared_files(const std::string& folder) {
  namespace fs = std::filesystem;
  const fs::path root = fs::path(LOADERD_SOURCE_DIR) / "../shared/data" / folder;
  std::vector<std::string> paths;
  if (!fs::is_directory(root)) {
    std::printf("SKIPPED: this test needs ../shared/data/%s\n", folder.c_str());
    return paths;
  }
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    if (entry.is_regular_file()) paths.push_back(entry.path());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::vector<uint8_t> read_file(const std::string& path) {
  std::ifstream stream(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

}  // namespace loaderd::testing
