#pragma once

#include "loader/image/pixels/image.hpp"

namespace loaderd {

// Gives `sink` the columns of `source` as rows. `band` is working memory.
void write_transposed(const Rows& source, Image& band, RowSink& sink);

}  // namespace loaderd
