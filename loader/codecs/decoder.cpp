#include "loader/codecs/decoder.hpp"

#include "loader/codecs/jpeg/jpeg.hpp"
#include "loader/codecs/png.hpp"
#include "loader/error.hpp"

namespace loaderd {

Size Decoder::open(Bytes file, bool /*apply_exif*/) {
  const FileFormat format = identify_format(file);
  std::unique_ptr<Codec>& codec = codecs_[static_cast<size_t>(format)];
  if (!codec) codec = format == FileFormat::jpeg ? make_jpeg_codec() : make_png_codec();
  codec_ = codec.get();
  const Size size = codec_->open(file);
  if (size.pixels() > kMaxPixels) {
    fail(ErrorKind::data, "the image is {}x{}, past the limit of {} pixels", size.width,
         size.height, kMaxPixels);
  }
  return size;
}

DecodePath Decoder::decode(Box window, RowSink& sink) { return codec_->decode(window, sink); }

}  // namespace loaderd
