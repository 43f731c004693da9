#include "tests/support/files.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace loaderd::testing {

std::vector<std::string> shared_files(const std::string& folder) {
  namespace fs = std::filesystem;
  const char* const required = std::getenv("LOADERD_TEST_DATA");
  const fs::path root =
      fs::path(required ? required : LOADERD_SOURCE_DIR "/../shared/data") / folder;
  std::vector<std::string> paths;
  if (required == nullptr && !fs::is_directory(root)) {
    std::printf("SKIPPED: this test needs ../shared/data/%s\n", folder.c_str());
    return paths;
  }
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    if (entry.is_regular_file()) paths.push_back(entry.path());
  }
  if (paths.empty()) throw std::runtime_error("there are no files in " + root.string());
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::vector<uint8_t> read_file(const std::string& path) {
  std::ifstream stream(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

}  // namespace loaderd::testing
