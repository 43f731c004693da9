#include "loader/storage/folder_walk.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "loader/base/formatted.hpp"
#include "loader/base/log.hpp"
#include "loader/base/text.hpp"
#include "loader/storage/storage.hpp"

namespace loaderd {
namespace {

using FilesByFolder = std::map<std::string, std::vector<std::string>>;

std::string identify(const std::string& folder) { return Storage::of(folder).identify(folder); }

void gather(const std::string& path, std::vector<std::string>& ancestors, FilesByFolder& found,
            std::vector<std::string>* hidden) {
  Listing listing = list_folder(path);
  found[path] = std::move(listing.files);
  if (hidden != nullptr) {
    for (const std::string& name : listing.hidden_files) hidden->push_back(name);
    for (const std::string& name : listing.hidden_folders) hidden->push_back(name + "/");
  }
  ancestors.push_back(identify(path));
  for (const std::string& name : listing.folders) {
    const std::string inner = formatted("{}/{}", path, name);
    if (!std::ranges::contains(ancestors, identify(inner))) {
      gather(inner, ancestors, found, hidden);
    } else {
      log::warning("skipping {}, which links to a folder that contains it", inner);
    }
  }
  ancestors.pop_back();
}

}  // namespace

bool is_hidden(std::string_view name) { return name.starts_with('.') || name == "__MACOSX"; }

bool is_image_name(std::string_view name) {
  return has_extension(name,
                       {".jpeg", ".jpg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp"});
}

Listing list_folder(const std::string& path) {
  Entries entries = Storage::of(path).list(path);
  Listing listing;
  std::ranges::sort(entries.folders);
  std::ranges::sort(entries.files);
  for (std::string& name : entries.folders) {
    (is_hidden(name) ? listing.hidden_folders : listing.folders).push_back(std::move(name));
  }
  for (std::string& name : entries.files) {
    (is_hidden(name) ? listing.hidden_files : listing.files).push_back(std::move(name));
  }
  return listing;
}

std::generator<std::string> walk_files(std::string root, std::vector<std::string>* hidden) {
  std::vector<std::string> ancestors;
  for (auto above = std::filesystem::absolute(root); above.has_relative_path();) {
    above = above.parent_path();
    ancestors.push_back(identify(above));
  }
  FilesByFolder found;
  gather(root, ancestors, found, hidden);
  for (const auto& [folder, names] : found) {
    const std::string prefix = folder == root ? "" : folder.substr(root.size() + 1) + "/";
    for (const std::string& name : names) co_yield prefix + name;
  }
}

}  // namespace loaderd
