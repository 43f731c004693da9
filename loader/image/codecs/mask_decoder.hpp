#pragma once

#include "loader/base/bytes.hpp"
#include "loader/image/pixels/mask.hpp"

namespace loaderd {

// Reads the class numbers in a palette or grey PNG, BMP, PNM or TIFF file as they are stored: no
// palette, gamma, transparency or scaling applies. Throws a data Error that gives the cause.
void decode_mask(Bytes file, Mask& mask);

}  // namespace loaderd
