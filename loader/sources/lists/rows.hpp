#pragma once

#include <generator>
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

// The rows that are not empty. `first_line` is the number of the text's first line. Throws a
// data Error for a quote that is never closed.
std::generator<const Row&> read_rows(std::string_view text, size_t first_line, char separator);

// What stands between blanks, or between a pair of quotes.
std::vector<std::string> words_of(std::string_view text);

[[noreturn]] void fail_for_stray_quote(size_t line);

}  // namespace loaderd::lists
