#pragma once

#include "loader/sources/image_dataset.hpp"
#include "loader/sources/path_table.hpp"

namespace loaderd {

// Labelled images in a file each, however they were listed.
struct ImageFileList {
  PathTable::Builder paths;
  std::vector<int64_t> labels;
  StringTable::Builder classes;

  void write(IndexWriter& index) const;
};

// Opens the index that an ImageFileList wrote.
std::unique_ptr<Dataset> open_image_files(const Value& arguments, IndexReader& index);

}  // namespace loaderd
