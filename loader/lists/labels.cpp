#include "loader/lists/labels.hpp"

#include <algorithm>
#include <array>

#include "loader/error.hpp"
#include "loader/sources/text.hpp"

namespace loaderd::lists {
namespace {

constexpr const char* kAsNames = "if the labels are names, list them as `classes`";

// What spreadsheets, R, pandas and databases write for a cell with no value.
constexpr std::array<std::string_view, 7> kMissingValues{"#n/a", "#ref!", "#value!", "n/a",
                                                         "na",   "nan",   "null"};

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
  if (is_new) distinct_.push_back({text, line});
  rows_.push_back(entry->second);
}

// None if the labels are numbers. One slip among them must not turn them all into names.
std::vector<std::string> Labels::find_classes() const {
  const auto is_number = [](const Distinct& label) {
    return parse_whole_number(label.text).has_value();
  };
  const bool has_numbers = std::ranges::any_of(distinct_, is_number);
  std::vector<std::string> classes;
  std::unordered_map<std::string, const Distinct*> by_lower_case;
  for (const Distinct& label : distinct_) {
    if (is_number(label)) continue;
    if (has_numbers || is_made_of_numbers(label.text)) {
      fail(ErrorKind::data, "line {} has the label {}, which is not a whole number{}; {}",
           label.line, in_quotes(label.text), has_numbers ? " as others are" : "", kAsNames);
    }
    if (std::ranges::contains(kMissingValues, to_lower(label.text))) {
      fail(ErrorKind::data, "line {} has the label {}, which marks a missing value; {}", label.line,
           in_quotes(label.text), kAsNames);
    }
    if (const auto [entry, is_new] = by_lower_case.try_emplace(to_lower(label.text), &label);
        !is_new) {
      fail(ErrorKind::data,
           "line {} has the label {} and line {} has {}; spell them alike, or list both in "
           "`classes`",
           entry->second->line, in_quotes(entry->second->text), label.line, in_quotes(label.text));
    }
    classes.push_back(label.text);
  }
  std::ranges::sort(classes);
  return classes;
}

std::vector<int64_t> Labels::number(const std::vector<std::string>& classes) const {
  std::unordered_map<std::string_view, int64_t> by_name;
  for (const std::string& name : classes) by_name.emplace(name, by_name.size());
  // A spreadsheet turns the class 01 into 1, and pandas into 1.0.
  std::unordered_map<int64_t, int64_t> by_value;
  for (const std::string& name : classes) {
    if (const auto value = parse_whole_number(name)) by_value.emplace(*value, by_name.at(name));
  }
  for (const Distinct& label : distinct_) {
    if (const auto value = parse_whole_number(label.text); value && by_value.contains(*value)) {
      by_name.emplace(label.text, by_value.at(*value));
    }
  }
  const auto is_named = [&](const Distinct& label) { return by_name.contains(label.text); };
  const bool uses_names = std::ranges::any_of(distinct_, is_named);
  std::vector<int64_t> numbers;
  for (const Distinct& label : distinct_) {
    const std::optional<int64_t> own = uses_names ? std::nullopt : parse_whole_number(label.text);
    const bool fits = own && (classes.empty() || (*own >= 0 && *own < std::ssize(classes)));
    if (!fits && !is_named(label)) {
      fail(ErrorKind::data, "line {} has the label {}, which is not one of the {} `classes`",
           label.line, in_quotes(label.text), classes.size());
    }
    numbers.push_back(fits ? *own : by_name.at(label.text));
  }
  return numbers;
}

void Labels::write(const Value& given, LabelledFiles::Builder& list) const {
  const auto classes = given.is_null() ? find_classes() : read_class_names(given);
  for (const std::string& name : classes) list.classes.add(name);
  const std::vector<int64_t> numbers = number(classes);
  list.labels.reserve(rows_.size());
  for (const uint32_t place : rows_) list.labels.push_back(numbers[place]);
}

}  // namespace loaderd::lists
