#include "loader/lists/layout.hpp"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "loader/error.hpp"
#include "loader/sources/folder_walk.hpp"
#include "loader/sources/text.hpp"

namespace loaderd::lists {
namespace {

using Cells = std::vector<std::string>;

constexpr size_t kMaxTitleLines = 32;
constexpr size_t kMaxColumns = 4096;
constexpr std::array kSeparators{'\t', ',', ';', '|', kBlanks};
constexpr std::array<std::string_view, 10> kLabelHeadings{
    "label",    "labels",     "class",    "class_id", "class_name",
    "category", "label_name", "label_id", "target",   "y"};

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
  const auto found = std::ranges::find(layout.header, to_lower(given.text()), to_lower);
  if (found == layout.header.end()) {
    given.reject(formatted("a column's number from 0, or its heading (there are {})",
                           quoted_list(layout.header)));
  }
  return found - layout.header.begin();
}

std::optional<size_t> infer_label_column(const Layout& layout) {
  std::vector<size_t> others;
  std::vector<size_t> headed_as_labels;
  for (size_t column = 0; column < layout.column_count; ++column) {
    const std::string heading = column < layout.header.size() ? layout.header[column] : "?";
    // pandas writes its row numbers under an empty heading, and names it so when it reads them
    // back.
    if (column == layout.path_column || heading.empty() || heading.starts_with("Unnamed: 0"))
      continue;
    others.push_back(column);
    if (std::ranges::contains(kLabelHeadings, to_lower(heading))) {
      headed_as_labels.push_back(column);
    }
  }
  if (others.empty()) return std::nullopt;
  if (others.size() == 1) return others.front();
  if (headed_as_labels.size() == 1) return headed_as_labels.front();
  fail(ErrorKind::data,
       "line {} has {} columns{}, and it is not clear which is the label; pass its heading, or its "
       "number from 0, as `label`",
       layout.first_line, layout.column_count,
       layout.header.empty() ? "" : " (" + quoted_list(layout.header) + ")");
}

// `previous` is the last line before the body that is not empty.
void find_columns(Layout& layout, std::string_view previous, const std::string& root,
                  const Value& arguments) {
  std::string_view body = layout.body;
  const Cells first = cells_of(take_line(body), layout.separator);
  Cells above = cells_of(previous, layout.separator);
  if (above.size() >= first.size() && (layout.separator != kBlanks || first.size() > 1)) {
    layout.header = std::move(above);
  }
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
  layout.label_column = arguments["label"].is_null() ? infer_label_column(layout)
                                                     : read_column(arguments["label"], layout);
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
        find_columns(layout, previous, root, arguments);
        require_title(text.substr(0, text.size() - layout.body.size()), layout);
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
  std::error_code ignored;
  return std::filesystem::is_regular_file(std::filesystem::path(root) / path, ignored);
}

}  // namespace loaderd::lists
