#pragma once

#include <memory>

#include "loader/image/codecs/codec.hpp"

namespace loaderd::jpeg {

// The general path, and the only one that passes a verdict on a file.
std::unique_ptr<Codec> make_libjpeg_codec();

}  // namespace loaderd::jpeg
