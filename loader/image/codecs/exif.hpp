#pragma once

#include "loader/base/bytes.hpp"
#include "loader/image/codecs/file_format.hpp"
#include "loader/image/codecs/orientation.hpp"

namespace loaderd {

// The orientation in the EXIF data of a JPEG, PNG or WebP file, or else in its XMP data. Metadata
// that is absent or damaged leaves the picture as it is stored.
Orientation read_exif_orientation(Bytes file, FileFormat format);

}  // namespace loaderd
