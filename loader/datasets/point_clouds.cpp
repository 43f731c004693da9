#include <algorithm>

#include "loader/base/text.hpp"
#include "loader/datasets/files.hpp"
#include "loader/sources/class_folders.hpp"

namespace loaderd {
namespace {

constexpr const char* kNameRule = "only .npy and .bin files are taken";
bool is_cloud_name(std::string_view name) { return has_extension(name, {".npy", ".bin"}); }

void build_cloud_index(const Value& arguments, IndexWriter& index) {
  const std::string root = expand_home(arguments["root"].text());
  const Listing listing = list_folder(root);
  LabelledFiles list = list_class_folders(
      root, listing, choose_classes(arguments["classes"], root, listing), is_cloud_name, kNameRule);
  const auto loose = std::ranges::find_if(listing.files, is_cloud_name);
  if (loose != listing.files.end() && arguments["classes"].is_null()) {
    if (!list.labels.empty()) {
      fail(ErrorKind::data,
           "{} has point clouds both in folders and beside them, such as {}; pass the folders' "
           "names as `classes`, or classes=[\".\"] to load all as one class",
           root, *loose);
    }
    list = list_class_folders(root, listing, {kWholeRoot}, is_cloud_name, kNameRule);
  }
  if (list.labels.empty()) fail(ErrorKind::data, "{} has no .npy or .bin files", root);
  list.write(index);
}

const DatasetRegistration registration(
    {"PointClouds",
     "Point clouds in .npy or KITTI .bin files, in one folder a class or all in `root`.",
     {{"root", Takes::path}, kTransformParameter, kClassesParameter, kColumnsParameter},
     build_cloud_index,
     open_files<FieldKind::points>});

}  // namespace
}  // namespace loaderd
