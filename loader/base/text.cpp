#include "loader/base/text.hpp"

#include <strings.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "loader/base/byte_order.hpp"
#include "loader/base/error.hpp"

namespace loaderd {
namespace {

// Excel's "Unicode text", and what PowerShell redirects to a file.
std::string from_utf16(Bytes file, std::endian order) {
  std::u16string units(file.size() / sizeof(char16_t), 0);
  for (size_t at = 0; at < units.size(); ++at) {
    units[at] = load<char16_t>(&file[2 * at], order);
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

// As numpy.savetxt writes. A spreadsheet's "1.23E+11" is not taken, since it has lost digits.
std::optional<int64_t> parse_scientific(std::string_view text) {
  double number = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  const bool is_whole = std::abs(number) < 0x1p53 && number == std::trunc(number);
  if (failure != std::errc() || end != text.end() || !is_whole) return std::nullopt;
  return static_cast<int64_t>(number);
}

}  // namespace

std::string_view decode_text(Bytes file, std::string& converted) {
  std::string_view text = text_of(file);
  if (const bool big_endian = text.starts_with("\xfe\xff");
      big_endian || text.starts_with("\xff\xfe")) {
    text = converted = from_utf16(file, big_endian ? std::endian::big : std::endian::little);
  }
  if (text.contains('\0')) fail(ErrorKind::data, "it is not text; save it as UTF-8 text");
  return text;
}

bool is_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const char* at = text.begin(); at != text.end();) {
    const utf::code_point letter = utf::utf_traits<char>::decode(at, text.end());
    if (letter == utf::illegal || letter == utf::incomplete) return false;
  }
  return true;
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

std::string_view take_line(std::string_view& text) {
  size_t end = 0;
  while (end < text.size() && text[end] != '\n' && text[end] != '\r') ++end;
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
  // Files that were joined end to end each bring their own.
  return without_byte_order_mark(line);
}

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

bool has_extension(std::string_view name, std::initializer_list<std::string_view> extensions) {
  return std::any_of(extensions.begin(), extensions.end(), [&](std::string_view extension) {
    return name.size() >= extension.size() &&
           strncasecmp(&name[name.size() - extension.size()], &extension.front(),
                       extension.size()) == 0;
  });
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::optional<int64_t> parse_whole_number(std::string_view text) {
  if (text.contains("e+")) return parse_scientific(text);
  int64_t number = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  const std::string_view rest(end, text.end());
  const bool ends_in_zeros = rest.starts_with('.') && rest.find_first_not_of('0', 1) == rest.npos;
  if (failure != std::errc() || !(rest.empty() || ends_in_zeros)) return std::nullopt;
  return number;
}

std::string expand_home(std::string path) {
  const char* home = std::getenv("HOME");
  if (home != nullptr && path.starts_with("~/")) path.replace(0, 1, home);
  return path;
}

std::string in_quotes(std::string_view text) {
  constexpr size_t kMaxBytes = 200;
  return formatted("'{}{}'", text.substr(0, kMaxBytes), text.size() > kMaxBytes ? "..." : "");
}

}  // namespace loaderd
