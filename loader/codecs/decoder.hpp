#pragma once

#include "loader/codecs/codec.hpp"
#include "loader/codecs/file_format.hpp"

namespace loaderd {

// Picks a codec by a file's leading bytes, and refuses an image past kMaxPixels from its header.
class Decoder {
 public:
  // With `apply_exif`, the size, windows and pixels are those of the upright picture.
  Size open(Bytes file, bool apply_exif);
  DecodePath decode(Box window, RowSink& sink);

 private:
  std::array<std::unique_ptr<Codec>, kFileFormats> codecs_;
  Codec* codec_ = nullptr;
};

}  // namespace loaderd
