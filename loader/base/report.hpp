#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace loaderd {

// JSON on its way to the user. It spares its callers the compile time of the JSON library.
class Report {
 public:
  // An empty object.
  Report();
  Report(bool value);
  Report(double value);
  Report(int64_t value);
  Report(uint64_t value);
  Report(int value) : Report(int64_t{value}) {}
  Report(uint32_t value) : Report(uint64_t{value}) {}
  Report(std::string_view text);
  Report(const std::string& text) : Report(std::string_view(text)) {}
  Report(const char* text) : Report(std::string_view(text)) {}
  template <std::convertible_to<Report> T>
  Report(const std::vector<T>& items) : Report(from_json("[]")) {
    for (const T& item : items) append(item);
  }
  static Report from_json(std::string_view json);

  Report(const Report& other);
  Report(Report&& other) noexcept;
  Report& operator=(Report other) noexcept;
  ~Report();

  Report& set(std::string_view key, const Report& value);
  // Bytes that are not UTF-8, as file names may hold, come out as U+FFFD.
  std::string dump() const;

 private:
  void append(const Report& item);

  std::unique_ptr<nlohmann::ordered_json> json_;
};

}  // namespace loaderd
