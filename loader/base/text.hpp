#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "loader/base/bytes.hpp"

// Small tools for the text in lists, names and headers. None depends on the locale.
namespace loaderd {

// A text file's content as UTF-8, which is put in `converted` if the file is UTF-16. Throws a data
// Error if it is not text.
std::string_view decode_text(Bytes file, std::string& converted);
bool is_utf8(std::string_view text);
std::string_view without_byte_order_mark(std::string_view text);
// Takes the first line off `text`, whichever way it ends.
std::string_view take_line(std::string_view& text);
std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, std::string_view separator);
std::string to_lower(std::string_view text);
// Ignores letter case. The extensions are in lower case, with their dots.
bool has_extension(std::string_view name, std::initializer_list<std::string_view> extensions);
// Also takes "007", and "7.0" and "7.0e+00" as tools that hold every number as a float write them.
std::optional<int64_t> parse_whole_number(std::string_view text);
// Takes a leading "~/" for the home folder, as torchvision does.
std::string expand_home(std::string path);
// For a message: in quotes, and cut short if it is long.
std::string in_quotes(std::string_view text);

// For a message: the items in quotes, with commas between them.
template <class Texts>
std::string quoted_list(const Texts& items) {
  constexpr size_t kMaxBytes = 2000;
  std::string list;
  for (const auto& item : items) {
    if (list.size() > kMaxBytes) return list + ", ...";
    list += (list.empty() ? "" : ", ") + in_quotes(item);
  }
  return list.empty() ? "none" : list;
}

}  // namespace loaderd
