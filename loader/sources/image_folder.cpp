#include <algorithm>

#include "loader/log.hpp"
#include "loader/sources/class_folders.hpp"
#include "loader/sources/image_files.hpp"

namespace loaderd {
namespace {

[[noreturn]] void fail_as_empty(const std::string& root, const Listing& listing) {
  if (std::any_of(listing.files.begin(), listing.files.end(), is_image_name)) {
    fail(ErrorKind::data,
         "{} has images but none in a class folder, as in ROOT/CLASS/photo.jpg; pass "
         "classes=[\".\"] to load them all as one class",
         root);
  }
  fail(ErrorKind::data, "{} has no images in its class folders, as in ROOT/CLASS/photo.jpg", root);
}

void build_folder_index(const Value& arguments, IndexWriter& index) {
  const std::string root = arguments["root"].text();
  const Listing listing = list_folder(root);
  if (arguments["classes"].is_null() && !listing.hidden_folders.empty()) {
    log::warning("{}/{} is hidden and is not made a class, so labels differ from torchvision's",
                 root, listing.hidden_folders.front());
  }
  const LabelledFiles::Builder list = list_class_folders(
      root, listing, choose_classes(arguments["classes"], root, listing), is_image_name);
  if (list.labels.empty()) fail_as_empty(root, listing);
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
