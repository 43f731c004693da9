#pragma once

#include <memory>

#include "loader/codecs/codec.hpp"

namespace loaderd {

std::unique_ptr<Codec> make_jpeg_codec();

}  // namespace loaderd
