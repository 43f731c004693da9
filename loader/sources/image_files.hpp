#pragma once

#include "loader/dataset.hpp"

namespace loaderd {

// Opens the images in an index that a LabelledFiles::Builder wrote.
std::unique_ptr<Dataset> open_image_files(const Value& arguments, IndexReader& index);

}  // namespace loaderd
