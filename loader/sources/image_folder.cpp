#include <algorithm>

#include "loader/log.hpp"
#include "loader/sources/class_folders.hpp"
#include "loader/sources/image_files.hpp"
#include "loader/sources/text.hpp"

namespace loaderd {
namespace {

bool is_other_picture_name(std::string_view name) {
  return has_extension(name, {".avif", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".jxl"});
}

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
  const std::string root = expand_home(arguments["root"].text());
  const Listing listing = list_folder(root);
  if (arguments["classes"].is_null() && !listing.hidden_folders.empty()) {
    log::warning("{}/{} is hidden and is not made a class, so labels differ from torchvision's",
                 root, listing.hidden_folders.front());
  }
  size_t other_pictures = 0;
  std::string first_other;
  const auto is_sample_name = [&](std::string_view name) {
    if (is_image_name(name)) return true;
    if (is_other_picture_name(name) && other_pictures++ == 0) first_other = name;
    return false;
  };
  const LabelledFiles::Builder list = list_class_folders(
      root, listing, choose_classes(arguments["classes"], root, listing), is_sample_name);
  if (other_pictures > 0) {
    log::warning(
        "leaving out {} pictures of {} for their extension, as torchvision does, such as '{}'",
        other_pictures, root, first_other);
  }
  if (list.labels.empty()) fail_as_empty(root, listing);
  const auto loose = std::ranges::find_if(listing.files, is_image_name);
  if (loose != listing.files.end() && arguments["classes"].is_null()) {
    log::warning("leaving out {} images of {} that are in no class folder, such as '{}'",
                 std::ranges::count_if(listing.files, is_image_name), root, *loose);
  }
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
