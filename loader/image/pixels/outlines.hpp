#pragma once

#include <span>

#include "loader/image/pixels/mask.hpp"

namespace loaderd {

// Sets `bit` in every pixel that pycocotools counts as inside the outlines, which are those of
// StoredObjects.
void paint_outlines(std::span<const int32_t> words, uint16_t bit, const Mask& mask);

}  // namespace loaderd
