#include "json.hpp"

#include <nlohmann/json.hpp>

#include "terminal.hpp"

namespace loaderd::cli {
namespace {

using Tree = nlohmann::ordered_json;

// The library's own limit. Copying and printing a tree are recursive.
constexpr int kMaxDepth = 64;

std::shared_ptr<const Tree> share(Tree tree) { return std::make_shared<Tree>(std::move(tree)); }

}  // namespace

Json::Json() : json_(share(nullptr)) {}
Json::Json(bool value) : json_(share(value)) {}
Json::Json(double value) : json_(share(value)) {}
Json::Json(uint64_t value) : json_(share(value)) {}
Json::Json(const std::string& text) : json_(share(text)) {}

Json Json::list(const std::vector<Json>& items) {
  Tree tree = Tree::array();
  for (const Json& item : items) tree.push_back(*item.json_);
  return Json(share(std::move(tree)));
}

Json Json::object(const Members& members) {
  Tree tree = Tree::object();
  for (const auto& [key, value] : members) tree[key] = *value.json_;
  return Json(share(std::move(tree)));
}

Json Json::parse(std::string_view text, std::string_view origin) {
  const auto limit_depth = [&](int depth, Tree::parse_event_t, Tree&) {
    if (depth > kMaxDepth) fail("{} is nested deeper than the limit of {}", origin, kMaxDepth);
    return true;
  };
  try {
    return Json(share(Tree::parse(text, limit_depth)));
  } catch (const Tree::exception& error) {
    const std::string_view message = error.what();
    fail("{} is not JSON: {}", origin, message.substr(message.find("] ") + 2));
  }
}

bool Json::is_null() const { return json_->is_null(); }
bool Json::is_text() const { return json_->is_string(); }
bool Json::is_list() const { return json_->is_array(); }
bool Json::is_object() const { return json_->is_object(); }
bool Json::is_true() const { return json_->is_boolean() && json_->get<bool>(); }

Json Json::operator[](const std::string& key) const {
  const auto found = json_->find(key);
  return found == json_->end() ? Json() : Json({json_, &*found});
}

Json::Members Json::members() const {
  Members members;
  if (!is_object()) return members;
  for (const auto& [key, value] : json_->get_ref<const Tree::object_t&>()) {
    members.emplace_back(key, Json({json_, &value}));
  }
  return members;
}

std::vector<Json> Json::items() const {
  if (!is_list()) return is_null() ? std::vector<Json>() : std::vector{*this};
  std::vector<Json> items;
  for (const Tree& item : *json_) items.push_back(Json({json_, &item}));
  return items;
}

std::string Json::text() const {
  if (!is_text()) fail("expected text, not {:.80}", dump());
  return json_->get<std::string>();
}

double Json::number() const {
  if (!json_->is_number()) fail("expected a number, not {:.80}", dump());
  return json_->get<double>();
}

uint64_t Json::count() const {
  if (!json_->is_number_unsigned()) fail("expected a count, not {:.80}", dump());
  return json_->get<uint64_t>();
}

Json Json::with(const Members& changes) const {
  Tree tree = is_null() ? Tree::object() : *json_;
  if (!tree.is_object()) fail("expected a JSON object, not {:.80}", dump());
  for (const auto& [key, value] : changes) {
    if (value.is_null()) {
      tree.erase(key);
    } else {
      tree[key] = *value.json_;
    }
  }
  return Json(share(std::move(tree)));
}

std::string Json::dump(int indent, bool ascii) const {
  return json_->dump(indent, ' ', ascii, Tree::error_handler_t::replace);
}

bool Json::operator==(const Json& other) const { return *json_ == *other.json_; }

// With everything past ASCII escaped, no control character reaches the terminal.
void print_json(const Json& result) { write_text(stdout, result.dump(2, /*ascii=*/true) + "\n"); }

}  // namespace loaderd::cli
