#pragma once

#include "loader/image/codecs/file_format.hpp"
#include "loader/image/codecs/raster.hpp"

namespace loaderd {

std::unique_ptr<RasterCodec> make_png_codec();
std::unique_ptr<RasterCodec> make_webp_codec();
std::unique_ptr<RasterCodec> make_bmp_codec();
std::unique_ptr<RasterCodec> make_pnm_codec();
std::unique_ptr<RasterCodec> make_tiff_codec();

// Null for JPEG, which is not decoded whole.
std::unique_ptr<RasterCodec> make_raster_codec(FileFormat format);

// The size that a header states. Throws a data Error if it is empty or past kMaxPixels.
Size checked_size(int64_t width, int64_t height);

}  // namespace loaderd
