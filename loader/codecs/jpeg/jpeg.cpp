#include "loader/codecs/jpeg/jpeg.hpp"

#include "loader/codecs/jpeg/libjpeg_codec.hpp"

namespace loaderd {

std::unique_ptr<Codec> make_jpeg_codec() { return jpeg::make_libjpeg_codec(); }

}  // namespace loaderd
