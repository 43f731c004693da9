#include "loader/sources/path_table.hpp"

#include <filesystem>

namespace loaderd {

PathTable::Builder::Builder(const std::string& root)
    : root_(std::filesystem::absolute(root.empty() ? "." : root) / "") {}

void PathTable::Builder::add(std::string_view path) {
  const size_t name_start = path.rfind('/') + 1;
  const auto [folder, is_new] =
      folder_numbers_.try_emplace(std::string(path.substr(0, name_start)), folders_.size());
  if (is_new) folders_.add(folder->first);
  folder_of_.push_back(folder->second);
  names_.add(path.substr(name_start));
}

void PathTable::Builder::write(IndexWriter& index) const {
  index.add_text(root_);
  folders_.write(index);
  names_.write(index);
  index.add(folder_of_);
}

std::string PathTable::as_given(size_t number) const {
  return std::string(folders_[folder_of_[number]]).append(names_[number]);
}

std::string PathTable::absolute(size_t number) const {
  std::string path = as_given(number);
  return path.starts_with('/') ? path : path.insert(0, root_);
}

}  // namespace loaderd
