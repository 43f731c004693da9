#include "loader/sources/lists/labels.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "loader/base/error.hpp"
#include "loader/base/text.hpp"
#include "loader/sources/lists/spelling.hpp"

namespace loaderd::lists {
namespace {

constexpr const char* kAsNames = "if the labels are names, list them as `classes`";

using Words = std::initializer_list<std::string_view>;

// What spreadsheets, R, pandas, Python and databases write for a cell with no value. "none" is a
// usual name for a class, and "None" is Python's.
bool marks_missing_value(std::string_view text) {
  const Words marks{"",        "n/a",  "n.a.",   "na",     "<na>",   "nan", "-nan",
                    "nat",     "null", "(null)", "<null>", "nil",    "\\n", "undefined",
                    "(blank)", "-",    "--",     "\u2013", "\u2014", "?",   ".",
                    "#na",     "#nv",  "#nd",    "#error"};
  const std::string lower = to_lower(text);
  // In any language: #DIV/0!, #NAME?, #N/A, and the ### of a narrow column.
  const bool is_spreadsheet_error =
      text.size() > 1 && text.starts_with('#') &&
      (text.contains('/') || std::string_view("!?#").contains(text.back()));
  return text == "None" || std::ranges::contains(marks, lower) || is_spreadsheet_error ||
         text.starts_with("Err:");
}

// As Python or R prints a list, a tuple, a set, an array or bytes.
bool is_printed_value(std::string_view text) {
  const auto is_between = [&](std::string_view start, char end) {
    return text.starts_with(start) && text.ends_with(end);
  };
  const Words calls{"c(", "list(", "array(", "tensor(", "np.", "tf.", "('", "(\""};
  return is_between("[", ']') || is_between("{", '}') || is_between("b'", '\'') ||
         (is_between("(", ')') && text.contains(',')) ||
         std::ranges::any_of(calls, [&](std::string_view call) { return is_between(call, ')'); });
}

// Such as 0.5, 5e-01, a printed list or tensor, or several labels in one cell.
bool is_made_of_numbers(std::string_view text) {
  if (text.starts_with("tensor(")) return true;
  std::string rest = to_lower(text);
  if (const size_t exponent = std::min(rest.find("e+"), rest.find("e-"));
      exponent != rest.npos && exponent > 0) {
    rest.erase(exponent, 1);
  }
  return rest.find_first_not_of("0123456789+-.,;[] \t") == rest.npos &&
         rest.find_first_of("0123456789") != rest.npos;
}

}  // namespace

void Labels::add(const std::string& text, size_t line) {
  const auto [entry, is_new] = places_.try_emplace(text, distinct_.size());
  if (is_new) distinct_.push_back({text, as_seen(text), line});
  rows_.push_back(entry->second);
}

// One slip among numbers must not turn them all into names.
void Labels::require_plain_name(const Distinct& label, bool among_numbers) const {
  const auto refuse = [&](std::string_view cause) {
    fail(ErrorKind::data, "line {} has the label {}, which {}; {}", label.line,
         in_quotes(label.text), cause, kAsNames);
  };
  if (among_numbers) refuse("is not a whole number as others are");
  if (is_made_of_numbers(label.seen)) refuse("is not a whole number");
  if (marks_missing_value(label.seen)) refuse("marks a missing value");
  if (label.seen.contains('\033')) refuse("has a terminal's colour codes");
  if (is_printed_value(label.seen)) refuse("is a printed list or object, not one name");
  const auto is_label = [&](std::string_view part) {
    return places_.contains(std::string(trim(part)));
  };
  for (const std::string_view separator : {",", ";", "|"}) {
    const auto parts = split(label.seen, separator);
    if (parts.size() > 1 && std::ranges::all_of(parts, is_label))
      refuse("lists several of the other labels");
  }
}

// With no header, only its values show that a column says which split a row is in.
void Labels::refuse_splits() const {
  const Words splits{"train", "training", "val", "valid", "validation", "test", "testing", "dev"};
  std::set<std::string> found;
  for (const Distinct& label : distinct_) {
    const std::string last_word = to_lower(label.seen.substr(label.seen.rfind(' ') + 1));
    if (!std::ranges::contains(splits, last_word)) return;
    found.insert(last_word);
  }
  if (found.size() < 2) return;
  fail(ErrorKind::data,
       "line {} has the label {}, and every label ends in the name of a split; give each column a "
       "heading, or pass label=False; {}",
       distinct_.front().line, in_quotes(distinct_.front().text), kAsNames);
}

// None if the labels are numbers.
std::vector<std::string> Labels::find_classes() const {
  const auto is_number = [](const Distinct& label) {
    return parse_whole_number(label.seen).has_value();
  };
  const bool has_numbers = std::ranges::any_of(distinct_, is_number);
  refuse_splits();
  struct Class {
    const Distinct* first;
    std::string name;
  };
  std::map<std::string, Class> by_folded_name;
  for (const Distinct& label : distinct_) {
    if (is_number(label)) continue;
    require_plain_name(label, has_numbers);
    const auto [entry, is_new] = by_folded_name.try_emplace(folded(label.text), &label, label.text);
    auto& [first, name] = entry->second;
    if (first->seen != label.seen) {
      fail(ErrorKind::data,
           "line {} has the label {} and line {} has {}; spell them alike, or list both in "
           "`classes`",
           first->line, in_quotes(first->text), label.line, in_quotes(label.text));
    }
    if (!is_new) name = label.seen;
  }
  std::vector<std::string> classes;
  classes.reserve(by_folded_name.size());
  for (const auto& [key, found] : by_folded_name) classes.push_back(found.name);
  std::ranges::sort(classes);
  return classes;
}

std::vector<int64_t> Labels::number(const std::vector<std::string>& classes) const {
  std::unordered_map<std::string_view, int64_t> by_name;
  for (const std::string& name : classes) by_name.emplace(name, by_name.size());
  std::unordered_map<std::string, int64_t> by_look;
  for (const std::string& name : classes) by_look.emplace(as_seen(name), by_name.at(name));
  // A spreadsheet turns the class 01 into 1, and pandas into 1.0.
  std::unordered_map<int64_t, int64_t> by_value;
  for (const std::string& name : classes) {
    if (const auto value = parse_whole_number(name)) by_value.emplace(*value, by_name.at(name));
  }
  for (const Distinct& label : distinct_) {
    if (by_look.contains(label.seen)) by_name.emplace(label.text, by_look.at(label.seen));
    if (const auto value = parse_whole_number(label.seen); value && by_value.contains(*value)) {
      by_name.emplace(label.text, by_value.at(*value));
    }
  }
  const auto is_named = [&](const Distinct& label) { return by_name.contains(label.text); };
  const bool uses_names = std::ranges::any_of(distinct_, is_named);
  std::vector<int64_t> numbers;
  for (const Distinct& label : distinct_) {
    const std::optional<int64_t> own = uses_names ? std::nullopt : parse_whole_number(label.seen);
    const bool fits = own && (classes.empty() || (*own >= 0 && *own < std::ssize(classes)));
    if (!fits && !is_named(label)) {
      fail(ErrorKind::data, "line {} has the label {}, which is not one of the {} `classes`",
           label.line, in_quotes(label.text), classes.size());
    }
    numbers.push_back(fits ? *own : by_name.at(label.text));
  }
  return numbers;
}

void Labels::write(const Value& given, LabelledFiles& list) const {
  const auto classes = given.is_null() ? find_classes() : read_class_names(given);
  for (const std::string& name : classes) list.classes.add(name);
  const std::vector<int64_t> numbers = number(classes);
  list.labels.reserve(rows_.size());
  for (const uint32_t place : rows_) list.labels.push_back(numbers[place]);
}

}  // namespace loaderd::lists
