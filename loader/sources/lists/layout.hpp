#pragma once

#include <optional>

#include "loader/base/value.hpp"
#include "loader/sources/lists/rows.hpp"

namespace loaderd::lists {

// How a list is laid out, as its first lines show. Failures are data Errors.
struct Layout {
  // `root` is where relative paths start. Reads the arguments `image` and `label`.
  static Layout find(std::string_view text, const std::string& root, const Value& arguments);

  char separator = kBlanks;
  std::string_view body;  // from the first row of data on
  size_t first_line = 1;  // of the body
  std::vector<std::string> header;
  std::vector<std::string> header_row;  // as `read_rows` gives it
  size_t column_count = 0;
  size_t path_column = 0;
  std::optional<size_t> label_column;
};

// With the backslashes that Windows writes made slashes.
std::string to_path(std::string cell);
bool is_file(const std::string& root, const std::string& path);
// Whether some cell would, if quotes meant nothing.
bool names_an_image(std::string_view text, char separator, const std::string& root);

}  // namespace loaderd::lists
