#include "loader/sources/lists/layout.hpp"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "loader/base/error.hpp"
#include "loader/base/text.hpp"
#include "loader/sources/lists/headings.hpp"
#include "loader/sources/lists/spelling.hpp"
#include "loader/storage/errors.hpp"
#include "loader/storage/folder_walk.hpp"

namespace loaderd::lists {
namespace {

using Cells = std::vector<std::string>;

constexpr size_t kMaxTitleLines = 32;
constexpr size_t kMaxColumns = 4096;
constexpr std::array kSeparators{'\t', ',', ';', '|', kBlanks};

// Of one line by itself.
Cells cells_of(std::string_view line, char separator) {
  Cells cells;
  try {
    for (const Row& row : read_rows(line, 1, separator)) cells = row.cells;
  } catch (const Error&) {  // a quoted cell goes on in the next line
    const std::string closed = std::string(line) + '"';
    for (const Row& row : read_rows(closed, 1, separator)) cells = row.cells;
  }
  if (cells.size() > kMaxColumns) fail(ErrorKind::data, "it has over {} columns", kMaxColumns);
  return cells;
}

// The columns of a line that name an image, by its extension or by being a file.
std::vector<size_t> image_columns(const Cells& cells, const std::string& root) {
  std::vector<size_t> columns;
  for (const auto [column, cell] : std::views::enumerate(cells)) {
    if (is_image_name(cell) || is_file(root, to_path(cell))) columns.push_back(column);
  }
  return columns;
}

// The one that sets an image's path apart, since paths and labels may hold any of the others.
std::optional<char> separator_of(std::string_view line, const std::string& root) {
  for (const char separator : kSeparators) {
    if (separator != kBlanks && !line.contains(separator)) continue;
    const std::vector<size_t> columns = image_columns(cells_of(line, separator), root);
    if (!columns.empty() && (separator != kBlanks || columns.front() == 0)) return separator;
  }
  return std::nullopt;
}

size_t read_column(const Value& given, const Layout& layout) {
  if (!given.is_text()) return given.integer(0, static_cast<int64_t>(layout.column_count) - 1);
  const auto found = std::ranges::find(layout.header, folded(given.text()), folded);
  if (found == layout.header.end()) {
    given.reject(formatted("a column's number from 0, or its heading (there are {})",
                           quoted_list(layout.header)));
  }
  return found - layout.header.begin();
}

std::optional<size_t> infer_label_column(const Layout& layout) {
  const auto heading_of = [&](size_t column) {
    return column < layout.header.size() ? read_heading(layout.header[column])
                                         : Heading::likely_label;
  };
  std::vector<size_t> others;
  std::vector<size_t> headed_as_labels;
  for (size_t column = 0; column < layout.column_count; ++column) {
    if (column == layout.path_column || heading_of(column) == Heading::row_numbers) continue;
    others.push_back(column);
    if (heading_of(column) == Heading::label) headed_as_labels.push_back(column);
  }
  if (others.empty()) return std::nullopt;
  if (headed_as_labels.size() == 1) return headed_as_labels.front();
  if (others.size() == 1) {
    if (heading_of(others.front()) == Heading::likely_label) return others.front();
    fail(ErrorKind::data,
         "the column beside the paths is headed {0}, which may not be a label; pass label={0} if "
         "it is, or label=False for no labels",
         in_quotes(layout.header[others.front()]));
  }
  fail(ErrorKind::data,
       "line {} has {} columns{}, and it is not clear which is the label; pass its heading, or its "
       "number from 0, as `label`, or label=False for no labels",
       layout.first_line, layout.column_count,
       layout.header.empty() ? "" : " (" + quoted_list(layout.header) + ")");
}

// The headings in a line above rows that have blanks between their columns. None for a title.
Cells blank_separated_headings(std::string_view line, const Cells& first_row) {
  if (first_row.size() < 2) return {};
  const bool is_comment = line.starts_with('#');
  Cells headings;
  for (const std::string& word : words_of(line.substr(is_comment ? 1 : 0))) {
    const bool goes_on =
        !headings.empty() &&
        (read_heading(headings.back() + word) == Heading::label ||
         (headings.size() == 1 && (folded(word) == "path" || folded(word) == "name")));
    if (goes_on) {
      headings.back() += " " + word;
    } else {
      headings.push_back(word);
    }
  }
  const bool fits = headings.size() >= 2 && headings.size() <= 1 + words_of(first_row[1]).size();
  const bool names_label = std::ranges::contains(headings, Heading::label, read_heading);
  return fits && (names_label || !is_comment) ? headings : Cells();
}

// `previous` is the last line before the body that is not empty.
void find_columns(Layout& layout, std::string_view previous, const std::string& root,
                  const Value& arguments) {
  std::string_view body = layout.body;
  const Cells first = cells_of(take_line(body), layout.separator);
  layout.header_row = cells_of(previous, layout.separator);
  if (layout.separator == kBlanks) {
    layout.header = blank_separated_headings(previous, first);
  } else if (layout.header_row.size() >= first.size()) {
    layout.header = layout.header_row;
  }
  if (layout.header.empty()) layout.header_row.clear();
  layout.column_count = std::max(first.size(), layout.header.size());

  const std::vector<size_t> images = image_columns(first, root);
  if (arguments["image"].is_null() && images.size() > 1) {
    fail(
        ErrorKind::data,
        "line {} names {} images; pass the heading of one column, or its number from 0, as `image`",
        layout.first_line, images.size());
  }
  layout.path_column =
      arguments["image"].is_null() ? images.front() : read_column(arguments["image"], layout);
  const Value label = arguments["label"];
  if (label.dump() == "false") return;
  layout.label_column = label.is_null() ? infer_label_column(layout) : read_column(label, layout);
}

// A row whose path a stray quote hides must not pass for a title or a header.
void refuse_hidden_rows(std::string_view titles, char separator, const std::string& root) {
  for (size_t line = 1; !titles.empty(); ++line) {
    const std::string_view title = take_line(titles);
    if (std::ranges::count(title, '"') % 2 == 1 && names_an_image(title, separator, root)) {
      fail_for_stray_quote(line);
    }
  }
}

// A row of data whose file is missing, and has no image's extension, must not pass for a title.
void require_title(std::string_view titles, const Layout& layout) {
  for (size_t line = 1; !titles.empty(); ++line) {
    const Cells cells = cells_of(take_line(titles), layout.separator);
    if (cells.size() <= layout.path_column) continue;
    const std::string& path = cells[layout.path_column];
    const size_t dot = path.rfind('.');
    const bool has_suffix = dot != path.npos && dot + 1 < path.size() && path.size() - dot <= 5;
    const bool has_number = layout.label_column && *layout.label_column < cells.size() &&
                            parse_whole_number(cells[*layout.label_column]);
    const bool is_word = !path.contains(' ') && !path.starts_with('#');
    if (is_word &&
        (has_suffix || (has_number && layout.separator != kBlanks && !parse_whole_number(path)))) {
      fail(ErrorKind::data, "line {} names {}, which is not a file", line, in_quotes(path));
    }
  }
}

}  // namespace

Layout Layout::find(std::string_view text, const std::string& root, const Value& arguments) {
  Layout layout{.body = text};
  std::string_view previous;
  for (size_t titles = 0; titles <= kMaxTitleLines && !layout.body.empty(); ++layout.first_line) {
    std::string_view rest = layout.body;
    const std::string_view line = take_line(rest);
    if (line.find_first_not_of(" \t,;|") != line.npos) {
      if (const std::optional<char> separator = separator_of(line, root)) {
        layout.separator = *separator;
        const std::string_view above = text.substr(0, text.size() - layout.body.size());
        refuse_hidden_rows(above, layout.separator, root);
        find_columns(layout, previous, root, arguments);
        require_title(above, layout);
        return layout;
      }
      previous = line;
      ++titles;
    }
    layout.body = rest;
  }
  fail(ErrorKind::data,
       "none of its first lines names an image, as `photo.jpg,3` does, or a file in {}", root);
}

std::string to_path(std::string cell) {
  std::ranges::replace(cell, '\\', '/');
  return cell;
}

bool is_file(const std::string& root, const std::string& path) {
  const auto status = status_of(std::filesystem::path(root) / path);
  return status && S_ISREG(status->st_mode);
}

bool names_an_image(std::string_view text, char separator, const std::string& root) {
  while (!text.empty()) {
    for (const std::string_view piece : split(take_line(text), {&separator, 1})) {
      std::string cell(trim(piece));
      std::erase(cell, '"');
      if (is_image_name(cell) || is_file(root, to_path(cell))) return true;
    }
  }
  return false;
}

}  // namespace loaderd::lists
