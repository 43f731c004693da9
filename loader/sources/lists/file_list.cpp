#include "loader/sources/lists/file_list.hpp"

#include <filesystem>

#include "loader/base/error.hpp"
#include "loader/base/text.hpp"
#include "loader/sources/lists/labels.hpp"
#include "loader/sources/lists/layout.hpp"
#include "loader/storage/folder_walk.hpp"
#include "loader/storage/storage.hpp"

namespace loaderd::lists {
namespace {

// A wrong root is told at once. Looking for every file would take minutes on network storage.
constexpr size_t kFilesLookedFor = 16;

constexpr const char* kSaveAsUtf8 = "save the list as UTF-8 (in Excel, \"CSV UTF-8\")";

const std::string& cell(const Row& row, size_t column, const char* what) {
  if (column >= row.cells.size() || row.cells[column].empty()) {
    fail(ErrorKind::data, "line {} has no {}", row.line, what);
  }
  if (row.cells[column].contains('\n')) fail_for_stray_quote(row.line);
  return row.cells[column];
}

// A quoted cell may go on in the next line, but not if that would swallow another row.
void refuse_swallowed_rows(const Row& row, char separator, const std::string& root) {
  for (const std::string& text : row.cells) {
    if (text.contains('\n') && text.contains(separator) && names_an_image(text, separator, root)) {
      fail_for_stray_quote(row.line);
    }
  }
}

// Blanks part what follows the path only under several headings, since a label may have its own.
Row split_after_path(const Row& row) {
  Row split{row.line, {row.cells.front()}};
  if (row.cells.size() > 1) split.cells.append_range(words_of(row.cells[1]));
  return split;
}

LabelledFiles parse_text(std::string_view text, const std::string& root, const Value& arguments) {
  const Layout layout = Layout::find(text, root, arguments);
  LabelledFiles list{PathTable::Builder(root)};
  Labels labels;
  std::string first_path;
  bool found_a_file = false;
  const bool has_more_words = layout.separator == kBlanks && layout.column_count > 2;
  for (const Row& as_read : read_rows(layout.body, layout.first_line, layout.separator)) {
    if (as_read.cells == layout.header_row) continue;  // lists joined end to end
    refuse_swallowed_rows(as_read, layout.separator, root);
    const Row split = has_more_words ? split_after_path(as_read) : Row();
    const Row& row = has_more_words ? split : as_read;
    if (row.cells.size() > layout.column_count) {
      fail(ErrorKind::data, "line {} has {} columns, but line {} has {}", row.line,
           row.cells.size(), layout.first_line, layout.column_count);
    }
    const std::string path = to_path(cell(row, layout.path_column, "path"));
    if (!is_utf8(path) && !is_file(root, path)) {
      fail(ErrorKind::data, "line {} has a path that is not UTF-8; {}", row.line, kSaveAsUtf8);
    }
    // Such as a spreadsheet's row of totals.
    if (is_image_name(first_path) && path.find_first_of("./") == path.npos &&
        !is_file(root, path)) {
      fail(ErrorKind::data, "line {} names {}, which is not a file", row.line, in_quotes(path));
    }
    if (layout.label_column) {
      const std::string& label = cell(row, *layout.label_column, "label");
      if (!is_utf8(label)) {
        fail(ErrorKind::data, "line {} has a label that is not UTF-8; {}", row.line, kSaveAsUtf8);
      }
      labels.add(label, row.line);
    }
    if (list.paths.size() == 0) first_path = path;
    if (list.paths.size() < kFilesLookedFor) found_a_file = found_a_file || is_file(root, path);
    list.paths.add(path);
  }
  if (!found_a_file) {
    fail(ErrorKind::data,
         "line {} names {}, and neither it nor the next files are in {}; pass their folder as "
         "`root`",
         layout.first_line, in_quotes(first_path), root);
  }
  labels.write(arguments["classes"], list);
  return list;
}

}  // namespace

LabelledFiles parse_file_list(Bytes file, const std::string& root, const Value& arguments) {
  std::string converted;
  return parse_text(decode_text(file, converted), root, arguments);
}

void write_file_list(const Value& arguments, IndexWriter& index) {
  const std::string path = expand_home(arguments["path"].text());
  if (path.empty()) arguments["path"].reject("a file's path");
  std::string root = std::filesystem::absolute(path).parent_path();
  if (!arguments["root"].is_null()) root = expand_home(arguments["root"].text());
  try {
    const auto opened = open_object(path);
    const Object& file = *opened;
    if (file.size() > kMaxRecordBytes) {
      fail(ErrorKind::data, "it is past the limit of {} bytes a list", kMaxRecordBytes);
    }
    Scratch<uint8_t> buffer;
    parse_file_list(file.read_all(buffer), root, arguments).write(index);
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", path, error.what());
  }
}

}  // namespace loaderd::lists
