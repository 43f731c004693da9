#include "loader/sources/lists/headings.hpp"

#include <algorithm>

#include "loader/sources/lists/spelling.hpp"

namespace loaderd::lists {
namespace {

using Words = std::initializer_list<std::string_view>;

constexpr std::string_view kDigits = "0123456789";

bool is_one_of(std::string_view word, Words stems) {
  const Words endings{"", "s", "es", "id", "idx", "index", "name", "number"};
  return std::ranges::any_of(stems, [&](std::string_view stem) {
    return word.starts_with(stem) && std::ranges::contains(endings, word.substr(stem.size()));
  });
}

// Such as "1", "V2" or "Column2".
bool is_made_up(std::string_view word) {
  const size_t digits = word.find_last_not_of(kDigits) + 1;
  const Words stems{"", "v", "x", "c", "col", "column", "field", "unnamed"};
  return digits < word.size() && std::ranges::contains(stems, word.substr(0, digits));
}

}  // namespace

Heading read_heading(std::string_view text) {
  std::string word = folded(text);
  std::erase_if(word, [](char letter) { return std::string_view(" -.:#").contains(letter); });
  // pandas writes its row numbers under an empty heading, and names it so when it reads them back.
  if (text.empty() || word.starts_with("unnamed0")) return Heading::row_numbers;
  if (is_one_of(word, {"label", "class", "category", "target"})) return Heading::label;
  if (word == "y") return Heading::likely_label;  // beside an x, it is a coordinate
  const bool is_likely =
      is_one_of(word, {"cls", "kind", "species", "breed", "synset", "wnid", "gt", "groundtruth"});
  return is_likely || is_made_up(word) ? Heading::likely_label : Heading::something_else;
}

}  // namespace loaderd::lists
