#pragma once

#include "loader/index.hpp"
#include "loader/value.hpp"

namespace loaderd {

// Finds each image's mask, and writes two PathTables of equal length: images, then masks. A file
// with no partner is an error unless `split` leaves it out.
void write_segmentation_pairs(const Value& arguments, IndexWriter& index);

}  // namespace loaderd
