#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Small tools for the text in lists, names and headers. None depends on the locale.
namespace loaderd {

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, std::string_view separator);
std::string to_lower(std::string_view text);
// Also takes "007", and "7.0" as tools that hold every number as a float write it.
std::optional<int64_t> parse_whole_number(std::string_view text);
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
