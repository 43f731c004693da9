#include "loader/sources/lists/rows.hpp"

#include <csv.h>

#include <iomanip>
#include <sstream>

#include "loader/base/error.hpp"
#include "loader/base/text.hpp"
#include "loader/storage/folder_walk.hpp"

namespace loaderd::lists {
namespace {

constexpr std::string_view kBlankCharacters = " \t";

// Where the path ends in a line of a path and a label, either of which may have blanks in it.
size_t path_end(std::string_view line) {
  if (line.starts_with('"')) return std::min(line.find('"', 1), line.size() - 1) + 1;
  for (size_t end = 0; end < line.size();) {
    end = std::min(line.find_first_of(kBlankCharacters, end + 1), line.size());
    if (is_image_name(line.substr(0, end))) return end;
  }
  return std::min(line.find_last_of(kBlankCharacters), line.size());
}

std::string unquote(std::string_view cell) {
  cell = trim(cell);
  const bool is_quoted = cell.size() >= 2 && cell.starts_with('"') && cell.ends_with('"');
  return std::string(is_quoted ? cell.substr(1, cell.size() - 2) : cell);
}

// Gathers one row from libcsv, which is given a line at a time so that rows have numbers.
class CsvReader {
 public:
  explicit CsvReader(char separator) {
    csv_init(&parser_, CSV_REPALL_NL);
    csv_set_delim(&parser_, separator);
    csv_set_space_func(&parser_, [](unsigned char letter) -> int { return letter == ' '; });
  }
  CsvReader(const CsvReader&) = delete;
  CsvReader& operator=(const CsvReader&) = delete;
  ~CsvReader() { csv_free(&parser_); }

  // Adds to `cells`, and returns false if a quoted one goes on in the next line.
  bool read(std::string_view line, std::vector<std::string>& cells) {
    cells_ = &cells;
    row_ended_ = false;
    for (const std::string_view piece : {line, std::string_view("\n")}) {
      if (csv_parse(&parser_, piece.data(), piece.size(), add_cell, end_row, this) < piece.size()) {
        throw std::bad_alloc();
      }
    }
    return row_ended_;
  }

 private:
  static void add_cell(void* data, size_t bytes, void* self) {
    static_cast<CsvReader*>(self)->cells_->emplace_back(trim({static_cast<char*>(data), bytes}));
  }
  static void end_row(int, void* self) { static_cast<CsvReader*>(self)->row_ended_ = true; }

  csv_parser parser_{};
  std::vector<std::string>* cells_ = nullptr;
  bool row_ended_ = true;
};

}  // namespace

std::generator<const Row&> read_rows(std::string_view text, size_t first_line, char separator) {
  CsvReader csv(separator);
  Row row;
  for (size_t next_line = first_line; !text.empty();) {
    row.line = next_line++;
    row.cells.clear();
    if (separator == kBlanks) {
      const std::string_view line = trim(take_line(text));
      row.cells.push_back(unquote(line.substr(0, path_end(line))));
      row.cells.push_back(unquote(line.substr(path_end(line))));
    } else {
      for (; !csv.read(take_line(text), row.cells); ++next_line) {
        if (text.empty()) fail_for_stray_quote(row.line);
      }
    }
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty()) co_yield row;
  }
}

std::vector<std::string> words_of(std::string_view text) {
  std::istringstream stream{std::string(text)};
  std::vector<std::string> words;
  for (std::string word; stream >> std::quoted(word);) words.push_back(word);
  return words;
}

void fail_for_stray_quote(size_t line) {
  fail(ErrorKind::data,
       "line {} has a quote that is not closed on that line; remove it, or put its cell in quotes "
       "and write it twice",
       line);
}

}  // namespace loaderd::lists
