#pragma once

#include "loader/sources/path_table.hpp"
#include "loader/value.hpp"

namespace loaderd {

// Samples in a file each, however they were listed.
struct LabelledFiles {
  struct Builder {
    PathTable::Builder paths;
    std::vector<int64_t> labels;  // one for each path, or none
    StringTable::Builder classes;

    void write(IndexWriter& index) const;
  };

  explicit LabelledFiles(IndexReader& index)
      : paths(index), labels(index.next<int64_t>()), classes(index) {}

  // Of the relative paths and the labels.
  uint64_t fingerprint() const;

  PathTable paths;
  std::span<const int64_t> labels;
  StringTable classes;
};

// The argument `classes`: names that are all different.
std::vector<std::string> read_class_names(const Value& given);

}  // namespace loaderd
