#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "loader/base/index.hpp"

namespace loaderd {

// A dataset's file paths in its index, with each folder stored once.
class PathTable {
 public:
  class Builder {
   public:
    // A relative `root` is taken from the working directory as it is now.
    explicit Builder(const std::string& root);
    // `path` is relative to the root, or absolute.
    void add(std::string_view path);
    size_t size() const { return names_.size(); }
    void write(IndexWriter& index) const;

   private:
    std::string root_;
    std::unordered_map<std::string, uint32_t> folder_numbers_;
    StringTable::Builder folders_;
    StringTable::Builder names_;
    std::vector<uint32_t> folder_of_;
  };

  explicit PathTable(IndexReader& index)
      : root_(index.next_text()),
        folders_(index),
        names_(index),
        folder_of_(index.next<uint32_t>()) {}

  size_t size() const { return names_.size(); }
  std::string as_given(size_t number) const;
  std::string absolute(size_t number) const;

 private:
  std::string_view root_;
  StringTable folders_;
  StringTable names_;
  std::span<const uint32_t> folder_of_;
};

}  // namespace loaderd
