#include "loader/base/report.hpp"

#include <nlohmann/json.hpp>

namespace loaderd {

using Json = nlohmann::ordered_json;

Report::Report() : json_(std::make_unique<Json>(Json::object())) {}
Report::Report(bool value) : json_(std::make_unique<Json>(value)) {}
Report::Report(double value) : json_(std::make_unique<Json>(value)) {}
Report::Report(int64_t value) : json_(std::make_unique<Json>(value)) {}
Report::Report(uint64_t value) : json_(std::make_unique<Json>(value)) {}
Report::Report(std::string_view text) : json_(std::make_unique<Json>(text)) {}
Report::Report(const Report& other) : json_(std::make_unique<Json>(*other.json_)) {}
Report::Report(Report&& other) noexcept = default;
Report::~Report() = default;

Report& Report::operator=(Report other) noexcept {
  json_ = std::move(other.json_);
  return *this;
}

Report Report::from_json(std::string_view json) {
  Report report;
  *report.json_ = Json::parse(json);
  return report;
}

Report& Report::set(std::string_view key, const Report& value) {
  (*json_)[std::string(key)] = *value.json_;
  return *this;
}

void Report::append(const Report& item) { json_->push_back(*item.json_); }

std::string Report::dump() const {
  return json_->dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace loaderd
