#pragma once

#include "loader/base/index.hpp"
#include "loader/base/value.hpp"

namespace loaderd {

// Finds each image's mask, and writes the index of a file source of both. A file
// with no partner is an error unless `split` leaves it out.
void write_segmentation_pairs(const Value& arguments, IndexWriter& index);

}  // namespace loaderd
