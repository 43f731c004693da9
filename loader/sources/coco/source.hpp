#pragma once

#include "loader/base/index.hpp"
#include "loader/base/value.hpp"
#include "loader/sources/source.hpp"

// Image files with their objects, in the order of the images' ids.
namespace loaderd::coco {

// Reads `images`, `annotations`, `masks`, `keypoints`, `skip_empty`, `keep_crowds` and
// `swap_sides`.
void write_index(const Value& arguments, IndexWriter& index);
std::unique_ptr<Source> open_source(IndexReader& index);

}  // namespace loaderd::coco
