#pragma once

#include "loader/base/index.hpp"
#include "loader/base/value.hpp"
#include "loader/sources/source.hpp"

// Images of one size, whose pixels lie in the index, where all workers share them.
namespace loaderd {

// Reads `images`, `labels` and `classes`.
void write_arrays(const Value& arguments, IndexWriter& index);
std::unique_ptr<Source> open_arrays(IndexReader& index);

}  // namespace loaderd
