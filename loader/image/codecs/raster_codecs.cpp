#include "loader/image/codecs/raster_codecs.hpp"

#include "loader/base/error.hpp"

namespace loaderd {

std::unique_ptr<RasterCodec> make_raster_codec(FileFormat format) {
  switch (format) {
    case FileFormat::png:
      return make_png_codec();
    case FileFormat::webp:
      return make_webp_codec();
    case FileFormat::bmp:
      return make_bmp_codec();
    case FileFormat::pnm:
      return make_pnm_codec();
    case FileFormat::tiff:
      return make_tiff_codec();
    case FileFormat::jpeg:
      break;
  }
  return nullptr;
}

Size checked_size(int64_t width, int64_t height) {
  if (width <= 0 || height <= 0) {
    fail(ErrorKind::data, "the header is damaged: it gives the size {}x{}", width, height);
  }
  if (width > kMaxPixels / height) {
    fail(ErrorKind::data, "the image is {}x{}, past the limit of {} pixels", width, height,
         kMaxPixels);
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

}  // namespace loaderd
