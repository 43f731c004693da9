#pragma once

#include "loader/sources/labelled_files.hpp"

namespace loaderd::lists {

// Reads the bytes of a list of images, whose relative paths start at `root`. Reads the arguments
// `image`, `label` and `classes`. Failures are data Errors that leave the list's name to the
// caller.
LabelledFiles::Builder parse_file_list(Bytes file, const std::string& root, const Value& arguments);

}  // namespace loaderd::lists
