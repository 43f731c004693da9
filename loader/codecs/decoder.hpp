#pragma once

#include "loader/codecs/codec.hpp"
#include "loader/codecs/file_format.hpp"
#include "loader/codecs/raster.hpp"
#include "loader/pixels/warper.hpp"

namespace loaderd {

// Picks a codec by a file's leading bytes, and refuses an image past kMaxPixels from its header.
class Decoder {
 public:
  // With `apply_exif`, the size, windows and pixels are those of the upright picture. A TIFF file
  // is always made upright, as in Pillow.
  Size open(Bytes file, bool apply_exif);
  DecodePath decode(Box window, RowSink& sink);

 private:
  std::unique_ptr<Codec> jpeg_codec_;
  std::array<std::unique_ptr<RasterCodec>, kFileFormats> raster_codecs_;
  Codec* codec_ = nullptr;
  Size stored_size_;
  Orientation orientation_;
  Warper flipper_;
  Image flipped_;
  Image transposed_band_;
};

}  // namespace loaderd
