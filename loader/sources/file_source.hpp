#pragma once

#include "loader/base/value.hpp"
#include "loader/sources/path_table.hpp"
#include "loader/sources/source.hpp"

// Samples whose parts are a file each, however they were listed.
namespace loaderd {

struct LabelledFiles {
  PathTable::Builder paths;
  std::vector<int64_t> labels;  // one for each path, or none
  StringTable::Builder classes;

  void write(IndexWriter& index) const;
};

// The index has LabelledFiles for the first of `parts`, and then a PathTable for each other.
std::unique_ptr<Source> open_file_source(IndexReader& index, std::vector<Field> parts);

// The argument `classes`: names that are all different.
std::vector<std::string> read_class_names(const Value& given);

}  // namespace loaderd
