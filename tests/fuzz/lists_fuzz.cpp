// Any bytes, as a list of files, give a label for every path or for none, or a data Error.

#include <cstdlib>
#include <filesystem>

#include "loader/sources/lists/file_list.hpp"
#include "tests/fuzz/support.hpp"

using namespace loaderd;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // A list must name a file that exists, such as this target's own program.
  static const std::string root = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  static const std::array arguments{
      Value::parse(R"({"image": null, "label": null, "classes": null})", ""),
      Value::parse(R"({"image": null, "label": null, "classes": ["a", "1"]})", "")};
  testing::allow_data_error([&] {
    const auto list = lists::parse_file_list({data, size}, root, arguments[size % 2]);
    if (!list.labels.empty() && list.labels.size() != list.paths.size()) std::abort();
  });
  return 0;
}
