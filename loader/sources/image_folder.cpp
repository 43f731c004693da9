#include <algorithm>
#include <set>

#include "loader/log.hpp"
#include "loader/sources/folder_walk.hpp"
#include "loader/sources/image_files.hpp"

namespace loaderd {
namespace {

// As a class name: the root itself, for a folder that is not sorted into classes.
constexpr std::string_view kWholeRoot = ".";

std::vector<std::string> read_classes(const Value& given, const std::string& root,
                                      const Listing& listing) {
  std::vector<std::string> classes;
  std::set<std::string, std::less<>> seen;
  for (const Value& name : given.list()) {
    if (!seen.insert(name.text()).second) name.reject("a name that is not listed already");
    classes.push_back(name.text());
  }
  const auto unlisted = [&](const std::string& folder) { return !seen.contains(folder); };
  const auto first = std::find_if(listing.folders.begin(), listing.folders.end(), unlisted);
  if (first != listing.folders.end() && !seen.contains(kWholeRoot)) {
    log::warning("leaving out {} folders of {} that are not in `classes`, such as '{}'",
                 std::count_if(first, listing.folders.end(), unlisted), root, *first);
  }
  return classes;
}

[[noreturn]] void fail_as_empty(const std::string& root, const Listing& listing) {
  if (std::any_of(listing.files.begin(), listing.files.end(), is_image_name)) {
    fail(ErrorKind::data,
         "{} has images but none in a class folder, as in ROOT/CLASS/photo.jpg; pass "
         "classes=[\".\"] "
         "to load them all as one class",
         root);
  }
  fail(ErrorKind::data, "{} has no images in its class folders, as in ROOT/CLASS/photo.jpg", root);
}

void build_folder_index(const Value& arguments, IndexWriter& index) {
  const std::string root = arguments["root"].text();
  const Listing listing = list_folder(root);
  const bool discovers = arguments["classes"].is_null();
  if (discovers && !listing.hidden_folders.empty()) {
    log::warning("{}/{} is hidden and is not made a class, so labels differ from torchvision's",
                 root, listing.hidden_folders.front());
  }
  ImageFileList list{PathTable::Builder(root)};
  for (const auto& name :
       discovers ? listing.folders : read_classes(arguments["classes"], root, listing)) {
    const auto label = static_cast<int64_t>(list.classes.size());
    list.classes.add(name);
    // A class with no folder keeps its number, so that splits agree on labels.
    const bool exists = std::binary_search(listing.folders.begin(), listing.folders.end(), name);
    if (!exists && name != kWholeRoot) continue;
    const std::string prefix = exists ? name + "/" : "";
    walk_files(exists ? fmt::format("{}/{}", root, name) : root, [&](const std::string& path) {
      if (!is_image_name(path)) return;
      list.paths.add(prefix + path);
      list.labels.push_back(label);
    });
  }
  if (list.labels.empty()) fail_as_empty(root, listing);
  log::info("{} has {} images in {} classes", root, list.labels.size(), list.classes.size());
  list.write(index);
}

const DatasetRegistration registration(
    {"ImageFolder",
     "Images in one folder a class, with torchvision's order and labels.",
     {{"root"}, {"transform", "null"}, {"classes", "null"}, {"exif", "false"}},
     build_folder_index,
     open_image_files});

}  // namespace
}  // namespace loaderd
