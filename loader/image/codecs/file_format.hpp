#pragma once

#include "loader/base/bytes.hpp"

namespace loaderd {

enum class FileFormat { jpeg, png, webp, bmp, pnm, tiff };
inline constexpr size_t kFileFormats = 6;

// Tells the format from the leading bytes. For any other file, throws a data Error that says what
// it holds instead.
FileFormat identify_format(Bytes file);

}  // namespace loaderd
