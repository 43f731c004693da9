#include "loader/sources/lists/spelling.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "loader/base/text.hpp"

namespace loaderd::lists {
namespace {

utf8proc_int32_t plain_space(utf8proc_int32_t letter, void*) {
  return letter == '\t' || utf8proc_category(letter) == UTF8PROC_CATEGORY_ZS ? ' ' : letter;
}

std::string normalised(std::string_view text, int options) {
  utf8proc_uint8_t* result = nullptr;
  const utf8proc_ssize_t bytes =
      utf8proc_map_custom(bytes_of(text).data(), std::ssize(text), &result,
                          static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE |
                                                         UTF8PROC_COMPOSE | UTF8PROC_IGNORE),
                          plain_space, nullptr);
  const std::unique_ptr<void, void (*)(void*)> owner(result, std::free);
  if (bytes == UTF8PROC_ERROR_NOMEM) throw std::bad_alloc();
  std::string spelled(trim(bytes < 0 ? text : text_of(Bytes(result, bytes))));
  const auto repeats =
      std::ranges::unique(spelled, [](char one, char next) { return one == ' ' && next == ' '; });
  spelled.erase(repeats.begin(), repeats.end());
  return spelled;
}

}  // namespace

std::string as_seen(std::string_view text) { return normalised(text, 0); }

std::string folded(std::string_view text) {
  std::string name = normalised(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
  std::ranges::replace(name, '_', ' ');
  // A last apostrophe or star by itself is part of a name, as in A' and A*.
  std::string marks = "\".";
  for (const char mark : {'\'', '*'}) {
    if (name.starts_with(mark) && name.ends_with(mark)) marks += mark;
  }
  const size_t first = name.find_first_not_of(marks);
  if (first == name.npos) return name;
  return name.substr(first, name.find_last_not_of(marks) + 1 - first);
}

}  // namespace loaderd::lists
