#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace loaderd::cli {

// An immutable JSON value. It spares its callers the compile time of the JSON library.
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  Json();  // null
  Json(bool value);
  Json(double value);
  Json(uint64_t value);
  Json(const std::string& text);
  Json(const char* text) : Json(std::string(text)) {}
  static Json list(const std::vector<Json>& items);
  static Json object(const Members& members);
  // `origin` names the text in an error.
  static Json parse(std::string_view text, std::string_view origin = "the library's answer");

  bool is_null() const;
  bool is_text() const;
  bool is_list() const;
  bool is_object() const;
  // Null if there is no such member.
  Json operator[](const std::string& key) const;
  Members members() const;
  // A list's items, nothing for null, and otherwise the value itself.
  std::vector<Json> items() const;
  std::string text() const;
  double number() const;
  uint64_t count() const;
  bool is_true() const;

  // This object with `changes` in place of its own members. A null removes one.
  Json with(const Members& changes) const;
  // Bytes that are not UTF-8, as file names may hold, come out as U+FFFD.
  std::string dump(int indent = -1, bool ascii = false) const;
  bool operator==(const Json& other) const;

 private:
  explicit Json(std::shared_ptr<const nlohmann::ordered_json> json) : json_(std::move(json)) {}

  std::shared_ptr<const nlohmann::ordered_json> json_;
};

// What --json prints.
void print_json(const Json& result);

}  // namespace loaderd::cli
