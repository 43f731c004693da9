#include "loader/sources/class_folders.hpp"

#include <algorithm>
#include <set>

#include "loader/base/formatted.hpp"
#include "loader/base/log.hpp"

namespace loaderd {
namespace {

// What macOS and Jupyter leave behind, which nobody would miss.
bool is_litter(std::string_view name) {
  return name.starts_with("._") || name == ".DS_Store" || name == "__MACOSX/" ||
         name == ".ipynb_checkpoints/";
}

struct PassedOver {
  size_t files = 0;
  size_t folders = 0;
  std::string first;

  void add(const std::string& name) {
    if (first.empty()) first = name;
    ++(name.ends_with('/') ? folders : files);
  }
};

}  // namespace

std::vector<std::string> choose_classes(const Value& given, const std::string& root,
                                        const Listing& listing) {
  if (given.is_null()) return listing.folders;
  std::vector<std::string> classes = read_class_names(given);
  const std::set<std::string> listed(classes.begin(), classes.end());
  const auto unlisted = [&](const std::string& folder) { return !listed.contains(folder); };
  const auto first = std::find_if(listing.folders.begin(), listing.folders.end(), unlisted);
  if (first != listing.folders.end() && !listed.contains(kWholeRoot)) {
    log::warning("leaving out {} folders of {} that are not in `classes`, such as '{}'",
                 std::count_if(first, listing.folders.end(), unlisted), root, *first);
  }
  return classes;
}

LabelledFiles list_class_folders(const std::string& root, const Listing& listing,
                                 const std::vector<std::string>& classes,
                                 const std::function<bool(std::string_view)>& is_sample_name,
                                 std::string_view rule) {
  PassedOver passed_over;
  LabelledFiles list{PathTable::Builder(root)};
  for (const std::string& name : classes) {
    const auto label = static_cast<int64_t>(list.classes.size());
    list.classes.add(name);
    // A class with no folder keeps its number, so that splits agree on labels.
    const bool exists = std::binary_search(listing.folders.begin(), listing.folders.end(), name);
    if (!exists && name != kWholeRoot) continue;
    const std::string prefix = exists ? name + "/" : "";
    const std::string folder = exists ? formatted("{}/{}", root, name) : root;
    std::vector<std::string> hidden;
    for (const std::string& path : walk_files(folder, &hidden)) {
      if (is_sample_name(path)) {
        list.paths.add(prefix + path);
        list.labels.push_back(label);
      } else {
        passed_over.add(prefix + path);
      }
    }
    for (const std::string& entry : hidden) {
      if (!is_litter(entry)) passed_over.add(entry);
    }
  }
  if (passed_over.files + passed_over.folders > 0) {
    log::warning("passing over {} files{} in {}, such as '{}'; {}, and hidden ones never are",
                 passed_over.files,
                 passed_over.folders > 0 ? formatted(" and {} folders", passed_over.folders) : "",
                 root, passed_over.first, rule);
  }
  log::info("{} has {} samples in {} classes", root, list.labels.size(), list.classes.size());
  return list;
}

}  // namespace loaderd
