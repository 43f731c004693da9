#pragma once

#include <memory>

#include "loader/image/codecs/codec.hpp"

namespace loaderd {

// Decodes plain files in vector lanes and leaves all else to libjpeg, or everything if LOADERD_JPEG
// is `libjpeg`. Throws an argument Error for a value of it other than that, `auto` or nothing.
std::unique_ptr<Codec> make_jpeg_codec();

}  // namespace loaderd
