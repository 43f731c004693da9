#pragma once

#include "loader/bytes.hpp"
#include "loader/codecs/file_format.hpp"
#include "loader/codecs/orientation.hpp"

namespace loaderd {

// The orientation in the EXIF data of a JPEG, PNG or WebP file, or else in its XMP data. Metadata
// that is absent or damaged leaves the picture as it is stored.
Orientation read_exif_orientation(Bytes file, FileFormat format);

}  // namespace loaderd
