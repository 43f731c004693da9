#pragma once

#include "loader/codecs/raster.hpp"

namespace loaderd {

std::unique_ptr<RasterCodec> make_png_codec();

}  // namespace loaderd
