#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace loaderd {

inline constexpr size_t kMaxJsonBytes = size_t{64} << 20;
inline constexpr int kMaxJsonDepth = 64;

// What an argument may be, for editors and the command line. Plurals are one value or a list.
// Any that defaults to null also takes null.
enum class Takes : uint8_t {
  anything,
  boolean,
  integer,
  integers,
  integers_or_null,
  number,
  numbers,
  numbers_or_text,
  text,
  texts,
  text_or_null,
  text_or_integer,
  path,
  paths,
  filter,
  dtype,
  mapping,
  ops,
  dataset,
  datasets,
  sizes,
  array,
};
inline constexpr std::array kTakesNames{
    "anything", "boolean",         "integer", "integers", "integers_or_null", "number",
    "numbers",  "numbers_or_text", "text",    "texts",    "text_or_null",     "text_or_integer",
    "path",     "paths",           "filter",  "dtype",    "mapping",          "ops",
    "dataset",  "datasets",        "sizes",   "array"};

// One argument of an op, a dataset or a loader.
struct Parameter {
  const char* name;
  const char* default_json = nullptr;  // null for an argument that must be given
  Takes takes = Takes::anything;

  constexpr Parameter(const char* key, const char* json) : name(key), default_json(json) {}
  constexpr Parameter(const char* key, Takes type, const char* json = nullptr)
      : name(key), default_json(json), takes(type) {}
};
using Parameters = std::vector<Parameter>;

// A piece of the user's JSON that knows its own name. Each reader checks type and range, and
// throws an argument Error that names the piece.
class Value {
 public:
  static Value parse(std::string_view json, const std::string& name);

  // This object with defaults filled in, under a new name. Unknown and missing keys are errors.
  Value bind(const std::string& name, const Parameters& parameters) const;
  // The same text for objects that mean the same. Arguments at their defaults are left out, so
  // that adding a parameter changes no fingerprint.
  std::string canonical(const Parameters& parameters) const;

  bool has(const char* key) const;
  // Whether `bind` filled the key in, since the user gave none.
  bool is_defaulted(std::string_view key) const;
  Value operator[](const char* key) const;

  bool is_null() const;
  bool is_list() const;
  bool is_text() const;
  bool boolean() const;
  int64_t integer(int64_t min, int64_t max) const;
  uint64_t unsigned_integer() const;
  double number(double min = std::numeric_limits<double>::lowest(),
                double max = std::numeric_limits<double>::max()) const;
  // A list of two numbers, the smaller first.
  std::pair<double, double> range(double min,
                                  double max = std::numeric_limits<double>::max()) const;
  // The same within -limit and limit, or one number that stands for its negative and itself.
  std::pair<double, double> range_about_zero(double limit) const;
  std::string text() const;
  std::vector<Value> list() const;
  std::vector<std::string> keys() const;
  // A list's items, or the value itself if it is not a list.
  std::vector<Value> one_or_many() const;
  // The place of this text among `names`, in any letter case.
  size_t choice(std::initializer_list<std::string_view> names) const;

  // Throws "<name> must be <expected>, not <value>".
  [[noreturn]] void reject(std::string_view expected) const;
  std::string dump() const;

 private:
  Value(std::shared_ptr<const nlohmann::json> json, std::string name)
      : json_(std::move(json)), name_(std::move(name)) {}

  std::shared_ptr<const nlohmann::json> json_;
  std::string name_;
  std::vector<std::string_view> defaulted_;
};

}  // namespace loaderd
