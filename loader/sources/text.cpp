#include "loader/sources/text.hpp"

#include <fmt/core.h>

#include <charconv>

namespace loaderd {

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == text.npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) + 1 - first);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> pieces;
  for (size_t end; (end = text.find(separator)) != text.npos;) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  pieces.push_back(text);
  return pieces;
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::optional<int64_t> parse_whole_number(std::string_view text) {
  int64_t number = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  const std::string_view rest(end, text.end());
  const bool ends_in_zeros = rest.starts_with('.') && rest.find_first_not_of('0', 1) == rest.npos;
  if (failure != std::errc() || !(rest.empty() || ends_in_zeros)) return std::nullopt;
  return number;
}

std::string in_quotes(std::string_view text) {
  constexpr size_t kMaxBytes = 200;
  return fmt::format("'{}{}'", text.substr(0, kMaxBytes), text.size() > kMaxBytes ? "..." : "");
}

}  // namespace loaderd
