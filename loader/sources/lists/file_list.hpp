#pragma once

#include "loader/sources/file_source.hpp"

namespace loaderd::lists {

// Reads the bytes of a list of images, whose relative paths start at `root`. Reads the arguments
// `image`, `label` and `classes`. Failures are data Errors that leave the list's name to the
// caller.
LabelledFiles parse_file_list(Bytes file, const std::string& root, const Value& arguments);

// Writes the index of a file source of the list at the argument `path`.
void write_file_list(const Value& arguments, IndexWriter& index);

}  // namespace loaderd::lists
