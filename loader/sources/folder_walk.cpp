#include "loader/sources/folder_walk.hpp"

#include <dirent.h>
#include <strings.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <memory>

#include "loader/error.hpp"
#include "loader/interruption.hpp"
#include "loader/log.hpp"
#include "loader/sources/storage_errors.hpp"

namespace loaderd {
namespace {

using FolderId = std::pair<dev_t, ino_t>;
using FilesByFolder = std::map<std::string, std::vector<std::string>>;

bool is_folder(const std::string& parent, const dirent& entry) {
  if (entry.d_type != DT_LNK && entry.d_type != DT_UNKNOWN) return entry.d_type == DT_DIR;
  // A broken link counts as a file, so that it is reported when it is read and not lost here.
  const auto status = status_of(formatted("{}/{}", parent, entry.d_name));
  return status && S_ISDIR(status->st_mode);
}

FolderId identify(const std::string& path) {
  return with_retries([&] {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) fail_with_errno("list the folder", path);
    return FolderId(status.st_dev, status.st_ino);
  });
}

Listing list_once(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder) fail_with_errno("list the folder", path);
  Listing listing;
  for (;;) {
    Interruption::check();
    errno = 0;
    const dirent* entry = readdir(folder.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    if (is_folder(path, *entry)) {
      (is_hidden(name) ? listing.hidden_folders : listing.folders).emplace_back(name);
    } else {
      (is_hidden(name) ? listing.hidden_files : listing.files).emplace_back(name);
    }
  }
  if (errno != 0) fail_with_errno("list the folder", path);
  return listing;
}

void gather(const std::string& path, std::vector<FolderId>& ancestors, FilesByFolder& found,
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

bool has_extension(std::string_view name, std::initializer_list<std::string_view> extensions) {
  return std::any_of(extensions.begin(), extensions.end(), [&](std::string_view extension) {
    return name.size() >= extension.size() &&
           strncasecmp(&name[name.size() - extension.size()], &extension.front(),
                       extension.size()) == 0;
  });
}

bool is_image_name(std::string_view name) {
  return has_extension(name,
                       {".jpeg", ".jpg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp"});
}

Listing list_folder(const std::string& path) {
  Listing listing = with_retries([&] { return list_once(path); });
  for (auto* names :
       {&listing.folders, &listing.files, &listing.hidden_folders, &listing.hidden_files}) {
    std::sort(names->begin(), names->end());
  }
  return listing;
}

std::generator<std::string> walk_files(std::string root, std::vector<std::string>* hidden) {
  std::vector<FolderId> ancestors;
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
