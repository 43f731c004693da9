#pragma once

#include <generator>
#include <string>
#include <string_view>
#include <vector>

// Listings follow symbolic links, and leave out what `is_hidden`.
namespace loaderd {

// Dot entries and __MACOSX hold editors' and archivers' leftovers, not data.
bool is_hidden(std::string_view name);
// The names that torchvision's ImageFolder takes.
bool is_image_name(std::string_view name);

struct Listing {
  std::vector<std::string> folders;  // sorted by bytes, as are the others
  std::vector<std::string> files;
  std::vector<std::string> hidden_folders;
  std::vector<std::string> hidden_files;
};
Listing list_folder(const std::string& path);

// The relative path of every file below `root`, in the order of Python's
// `sorted(os.walk(root))` with sorted file names. A link to a folder that contains it is not
// followed. `hidden` gets the names that are left out, a folder's with a slash after it.
std::generator<std::string> walk_files(std::string root,
                                       std::vector<std::string>* hidden = nullptr);

}  // namespace loaderd
