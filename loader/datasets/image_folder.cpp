#include <algorithm>

#include "loader/base/log.hpp"
#include "loader/base/text.hpp"
#include "loader/datasets/files.hpp"
#include "loader/sources/class_folders.hpp"

namespace loaderd {
namespace {

using NameTest = std::function<bool(std::string_view)>;

// From the argument `extensions`.
NameTest read_name_test(const Value& given) {
  if (given.is_null()) return is_image_name;
  std::vector<std::string> endings;
  for (const Value& item : given.one_or_many()) {
    const std::string text = to_lower(item.text());
    if (text.contains('*')) item.reject(R"(an extension such as ".jpg", or "" for every file)");
    endings.push_back(text.empty() || text.contains('.') ? text : "." + text);
  }
  if (endings.empty()) given.reject("one extension or more");
  return [endings](std::string_view name) {
    const std::string lower = to_lower(name);
    return std::ranges::any_of(endings,
                               [&](const std::string& ending) { return lower.ends_with(ending); });
  };
}

[[noreturn]] void fail_as_empty(const std::string& root, bool has_loose_images) {
  if (has_loose_images) {
    fail(ErrorKind::data,
         "{} has images but none in a class folder, as in ROOT/CLASS/photo.jpg; pass "
         "classes=[\".\"] to load them all as one class",
         root);
  }
  fail(ErrorKind::data,
       "{} has no images in its class folders, as in ROOT/CLASS/photo.jpg; if they are named "
       "otherwise, pass `extensions`",
       root);
}

void build_folder_index(const Value& arguments, IndexWriter& index) {
  const std::string root = expand_home(arguments["root"].text());
  const NameTest is_sample_name = read_name_test(arguments["extensions"]);
  const Listing listing = list_folder(root);
  if (arguments["classes"].is_null() && !listing.hidden_folders.empty()) {
    log::warning("{}/{} is hidden and is not made a class, so labels differ from torchvision's",
                 root, listing.hidden_folders.front());
  }
  const std::vector<std::string> classes = choose_classes(arguments["classes"], root, listing);
  const LabelledFiles list = list_class_folders(root, listing, classes, is_sample_name,
                                                "`extensions` says which are taken");
  const auto loose = std::ranges::find_if(listing.files, is_sample_name);
  if (list.labels.empty()) fail_as_empty(root, loose != listing.files.end());
  if (loose != listing.files.end() && !std::ranges::contains(classes, kWholeRoot)) {
    log::warning("leaving out {} images of {} that are in no class folder, such as '{}'",
                 std::ranges::count_if(listing.files, is_sample_name), root, *loose);
  }
  list.write(index);
}

const DatasetRegistration registration(
    {"ImageFolder",
     "Images in one folder a class, with torchvision's order and labels.",
     {{"root", Takes::path},
      kTransformParameter,
      kClassesParameter,
      kExifParameter,
      {"extensions", Takes::texts, "null"},
      kTruncatedParameter,
      kModeParameter},
     build_folder_index,
     open_files<FieldKind::image>});

}  // namespace
}  // namespace loaderd
