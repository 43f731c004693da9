#include "loader/base/value.hpp"

#include <strings.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "loader/base/decimal.hpp"
#include "loader/base/error.hpp"
#include "loader/base/joined.hpp"

namespace loaderd {
namespace {

using nlohmann::json;

constexpr size_t kMaxQuotedBytes = 80;

// The destructor of a json that has items allocates, and so aborts when memory has run out.
void empty_out(json& value) noexcept {
  if (auto* items = value.get_ptr<json::array_t*>()) {
    for (json& item : *items) empty_out(item);
    items->clear();
  } else if (auto* members = value.get_ptr<json::object_t*>()) {
    for (auto& member : *members) empty_out(member.second);
    members->clear();
  }
}

// A large document is built in place in one of these, never in a temporary.
std::shared_ptr<json> make_document() {
  return {new json, [](json* document) {
            empty_out(*document);
            delete document;
          }};
}

void copy_into(json& target, const json& source) {
  if (source.is_array()) {
    target = json::array();
    for (const json& item : source) copy_into(target.emplace_back(), item);
  } else if (source.is_object()) {
    target = json::object();
    for (const auto& member : source.items()) copy_into(target[member.key()], member.value());
  } else {
    target = source;
  }
}

// So that 1 and 1.0 print alike.
void unify_numbers(json& value) {
  if (value.is_structured()) {
    for (json& item : value) unify_numbers(item);
  } else if (value.is_number_float() && std::abs(value.get<double>()) < 0x1p53 &&
             value.get<double>() == value.get<int64_t>()) {
    value = value.get<int64_t>();
  }
}

// Measured apart, because with a callback the parser takes quadratic time over a list of objects.
bool is_too_deep(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < text.size() && depth <= kMaxJsonDepth; ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == '"') {
      quoted = !quoted;
    } else if (!quoted) {
      depth += (text[at] == '[' || text[at] == '{') - (text[at] == ']' || text[at] == '}');
    }
  }
  return depth > kMaxJsonDepth;
}

}  // namespace

Value Value::parse(std::string_view text, const std::string& name) {
  if (text.size() > kMaxJsonBytes) {
    fail(ErrorKind::argument, "{} is longer than the limit of {} bytes", name, kMaxJsonBytes);
  }
  if (is_too_deep(text)) {
    fail(ErrorKind::argument, "{} is nested deeper than the limit of {}", name, kMaxJsonDepth);
  }
  const std::shared_ptr<json> document = make_document();
  std::istringstream stream{std::string(text)};
  try {
    stream >> *document;
  } catch (const json::exception& error) {
    const std::string_view cause = error.what();
    fail(ErrorKind::argument, "{} is not valid JSON: {}", name, cause.substr(cause.find("] ") + 2));
  }
  if (!(stream >> std::ws).eof()) {
    fail(ErrorKind::argument, "{} is not valid JSON: more follows its end, at byte {}", name,
         static_cast<int64_t>(stream.tellg()));
  }
  return {document, name};
}

Value Value::bind(const std::string& name, const Parameters& parameters) const {
  if (!json_->is_object()) reject("an object");
  const auto known = parameters | std::views::transform([](const Parameter& parameter) {
                       return std::string_view(parameter.name);
                     });
  for (const auto& item : json_->items()) {
    if (!std::ranges::contains(known, item.key())) {
      fail(ErrorKind::argument, "{} has no argument '{}'; it takes {}", name, item.key(),
           joined(known));
    }
  }
  const std::shared_ptr<json> bound = make_document();
  copy_into(*bound, *json_);
  Value result(bound, name);
  for (const auto& [key, default_json, takes] : parameters) {
    if (bound->contains(key)) continue;
    if (default_json == nullptr) fail(ErrorKind::argument, "{} needs '{}'", name, key);
    (*bound)[key] = json::parse(default_json);
    result.defaulted_.emplace_back(key);
  }
  return result;
}

bool Value::is_defaulted(std::string_view key) const {
  return std::ranges::contains(defaulted_, key);
}

std::string Value::canonical(const Parameters& parameters) const {
  json result = *json_;
  for (const auto& [key, default_json, takes] : parameters) {
    if (default_json != nullptr && result.contains(key) &&
        result[key] == json::parse(default_json)) {
      result.erase(key);
    }
  }
  unify_numbers(result);
  return result.dump();
}

bool Value::has(const char* key) const { return json_->is_object() && json_->contains(key); }

Value Value::operator[](const char* key) const {
  if (!has(key)) reject(formatted("an object with the key '{}'", key));
  return {{json_, &json_->at(key)}, formatted("{}: {}", name_, key)};
}

bool Value::is_null() const { return json_->is_null(); }
bool Value::is_list() const { return json_->is_array(); }
bool Value::is_text() const { return json_->is_string(); }

bool Value::boolean() const {
  if (!json_->is_boolean()) reject("true or false");
  return json_->get<bool>();
}

int64_t Value::integer(int64_t min, int64_t max) const {
  const bool fits = json_->is_number_unsigned() ? json_->get<uint64_t>() <= INT64_MAX
                                                : json_->is_number_integer();
  if (!fits || json_->get<int64_t>() < min || json_->get<int64_t>() > max) {
    reject(min == INT64_MIN && max == INT64_MAX ? "an integer of 64 bits"
                                                : formatted("an integer from {} to {}", min, max));
  }
  return json_->get<int64_t>();
}

uint64_t Value::unsigned_integer() const {
  if (!json_->is_number_unsigned()) reject("an integer from 0 to 2^64 - 1");
  return json_->get<uint64_t>();
}

double Value::number(double min, double max) const {
  if (json_->is_number() && json_->get<double>() >= min && json_->get<double>() <= max) {
    return json_->get<double>();
  }
  if (max < std::numeric_limits<double>::max()) {
    reject(formatted("a number from {} to {}", decimal(min), decimal(max)));
  }
  reject(min > std::numeric_limits<double>::lowest()
             ? formatted("a number of at least {}", decimal(min))
             : "a number");
}

std::pair<double, double> Value::range(double min, double max) const {
  const std::vector<Value> ends = one_or_many();
  if (ends.size() != 2 || ends[0].number(min, max) > ends[1].number(min, max)) {
    reject("two numbers, the smaller first");
  }
  return {ends[0].number(), ends[1].number()};
}

std::pair<double, double> Value::range_about_zero(double limit) const {
  if (is_list()) return range(-limit, limit);
  const double most = number(0, limit);
  return {-most, most};
}

std::string Value::text() const {
  if (!is_text()) reject("text");
  auto result = json_->get<std::string>();
  if (result.contains('\0')) reject("text with no NUL in it");
  return result;
}

std::vector<Value> Value::list() const {
  if (!is_list()) reject("a list");
  std::vector<Value> items;
  items.reserve(json_->size());
  for (const json& item : *json_) {
    items.push_back({{json_, &item}, formatted("{}[{}]", name_, items.size())});
  }
  return items;
}

std::vector<std::string> Value::keys() const {
  if (!json_->is_object()) reject("an object");
  std::vector<std::string> names;
  for (const auto& item : json_->items()) names.push_back(item.key());
  return names;
}

std::vector<Value> Value::one_or_many() const { return is_list() ? list() : std::vector{*this}; }

size_t Value::choice(std::initializer_list<std::string_view> names) const {
  const std::string given = is_text() ? text() : "";
  const auto* match = std::find_if(names.begin(), names.end(), [&](std::string_view name) {
    return strcasecmp(given.c_str(), std::string(name).c_str()) == 0;
  });
  if (match == names.end()) reject(formatted("one of {}", joined(names)));
  return match - names.begin();
}

void Value::reject(std::string_view expected) const {
  std::string given = json_->dump(-1, ' ', /*ensure_ascii=*/true);
  if (given.size() > kMaxQuotedBytes) given = given.substr(0, kMaxQuotedBytes) + "...";
  fail(ErrorKind::argument, "{} must be {}, not {}", name_, expected, given);
}

std::string Value::dump() const { return json_->dump(); }

}  // namespace loaderd
