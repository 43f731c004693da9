#pragma once

#include "loader/image/codecs/codec.hpp"
#include "loader/image/codecs/file_format.hpp"
#include "loader/image/codecs/raster.hpp"
#include "loader/image/codecs/raw.hpp"
#include "loader/image/pixels/warper.hpp"

namespace loaderd {

// Picks a codec by a file's leading bytes, and refuses an image past kMaxPixels from its header.
class Decoder {
 public:
  // With `apply_exif`, the size, windows and pixels are those of the upright picture. A TIFF file
  // is always made upright, as in Pillow.
  Size open(Bytes file, bool apply_exif, bool load_truncated = false);
  // For a part that has a shape.
  Size open_pixels(const Part& part);
  bool is_plain() { return codec_->is_plain(); }
  // Until the next file is opened, all three planes get Pillow's `convert("L")`.
  void turn_grey() { turns_grey_ = true; }
  DecodePath decode(Box window, RowSink& sink);
  // The open file, or nothing if its pixels have to be turned.
  Bytes upright_file() const { return orientation_.is_upright() && !turns_grey_ ? file_ : Bytes(); }

 private:
  DecodePath decode_upright(Box window, RowSink& sink);

  std::unique_ptr<Codec> jpeg_codec_;
  std::array<std::unique_ptr<RasterCodec>, kFileFormats> raster_codecs_;
  RawCodec raw_codec_;
  Codec* codec_ = nullptr;
  Bytes file_;
  Size stored_size_;
  Orientation orientation_;
  Warper flipper_;
  Image flipped_;
  Image transposed_band_;
  bool turns_grey_ = false;
  Image grey_band_;
};

}  // namespace loaderd
