#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace loaderd::lists {

// As a separator: one run of blanks between a path, which may have its own, and a label.
inline constexpr char kBlanks = ' ';

struct Row {
  size_t line = 0;                 // from 1
  std::vector<std::string> cells;  // trimmed, unquoted, and with no empty one last
};

// Visits the rows that are not empty. `first_line` is the number of the text's first line. Throws a
// data Error for a quote that is never closed.
void read_rows(std::string_view text, size_t first_line, char separator,
               const std::function<void(const Row&)>& visit);

}  // namespace loaderd::lists
