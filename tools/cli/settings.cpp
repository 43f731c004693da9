#include "settings.hpp"

#include "terminal.hpp"

namespace loaderd::cli {
namespace {

using Settings = std::vector<Json>;

void add(Settings& settings, const std::string& name, const Json& a, const Json& b) {
  settings.push_back(Json::object({{"name", name}, {"a", a}, {"b", b}}));
}

// The names in a list of ops or datasets. It is empty for any other value.
Json kinds_in(const Json& list) {
  std::vector<Json> kinds;
  for (const Json& item : list.items()) {
    const Json kind = item["op"].is_null() ? item["dataset"] : item["op"];
    if (list.is_list() && kind.is_text()) kinds.push_back(kind);
  }
  return Json::list(kinds);
}

// Names each argument as narrowly as it can, such as "transform[1].p".
void compare_descriptions(const std::string& name, const Json& a, const Json& b,
                          Settings& settings) {
  if (a == b) return;
  const Json kinds = kinds_in(a);
  if (a.is_object() && b.is_object()) {
    for (const auto& [key, value] : a.with(b.members()).members()) {
      const std::string inner = name.empty() ? key : formatted("{}.{}", name, key);
      compare_descriptions(inner == "dataset" ? "kind" : inner, a[key], b[key], settings);
    }
  } else if (kinds != kinds_in(b)) {
    add(settings, name, kinds, kinds_in(b));
  } else if (kinds.items().empty() || a.items().size() != b.items().size()) {
    add(settings, name, a, b);
  } else {
    const std::vector<Json> left = a.items();
    const std::vector<Json> right = b.items();
    for (size_t at = 0; at < left.size(); ++at) {
      compare_descriptions(formatted("{}[{}]", name, at), left[at], right[at], settings);
    }
  }
}

std::string show(const Json& value) {
  constexpr size_t kMaxBytes = 200;
  if (value.is_null()) return "not given";
  const std::string text = value.dump();
  return text.size() <= kMaxBytes ? text : text.substr(0, kMaxBytes) + "...";
}

}  // namespace

Json compare_settings(const Json& header_a, const Json& header_b) {
  Settings settings;
  // What a log does not record says nothing.
  const auto compare_in = [&](const Json& a, const Json& b, const char* name) {
    if (a[name] != b[name] && !a[name].is_null() && !b[name].is_null()) {
      add(settings, name, a[name], b[name]);
    }
  };
  for (const char* name : {"seed", "order", "length", "dataset", "pipeline", "batch_transform",
                           "batch_size", "world_size", "loaderd", "pixels", "simd"}) {
    compare_in(header_a, header_b, name);
  }
  for (const char* name : {"drop_last", "on_error", "device", "device_decode"}) {
    compare_in(header_a["options"], header_b["options"], name);
  }
  if (header_a["description"].is_object() && header_b["description"].is_object()) {
    compare_descriptions("", header_a["description"], header_b["description"], settings);
  }
  return Json::list(settings);
}

void print_settings(const Json& settings) {
  for (const Json& setting : settings.items()) {
    const std::string name = setting["name"].text();
    // These are fingerprints, which tell a reader nothing.
    if (name == "dataset") {
      say("the datasets differ in their samples' number, names or labels");
    } else if (name == "pipeline" || name == "batch_transform") {
      say("the {}s differ", name);
    } else if (name == "pixels") {
      say("the logs come from releases whose pixels differ: those of {} in A, and of {} in B",
          setting["a"].text(), setting["b"].text());
    } else {
      say("{} is {} in A and {} in B", name, show(setting["a"]), show(setting["b"]));
    }
  }
}

}  // namespace loaderd::cli
