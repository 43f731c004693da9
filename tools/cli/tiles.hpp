#pragma once

#include <loaderd.hpp>

#include "json.hpp"
#include "picture.hpp"

namespace loaderd::cli {

inline constexpr int kTileSide = 224;

// The pictures of a batch's `row`th sample, whose dataset `part` describes: an image with Normalize
// undone, and then its mask laid over it; or a point cloud from above and from the side.
std::vector<Picture> draw_tiles(const Batch& batch, int64_t row, const Json& part);

}  // namespace loaderd::cli
