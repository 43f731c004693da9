#pragma once

#include <map>
#include <string>

#include "loader/error.hpp"
#include "loader/joined.hpp"
#include "loader/value.hpp"

namespace loaderd {

// The kinds of op, or of dataset, that a description can name. Each kind's own file declares it
// with a static Registration. `Kind` has a `name` and `parameters`, and `kKey` is the JSON key
// that holds the name.
template <class Kind>
class Registry {
 public:
  struct Registration {
    explicit Registration(Kind kind) {
      kind.parameters.insert(kind.parameters.begin(), Parameter{Kind::kKey});
      kinds().emplace(kind.name, std::move(kind));
    }
  };

  static const std::map<std::string, Kind>& all() { return kinds(); }

  // The kind that `description` names, and its arguments with the defaults filled in.
  static std::pair<const Kind&, Value> resolve(const Value& description) {
    const std::string name = description[Kind::kKey].text();
    if (const auto match = all().find(name); match != all().end()) {
      return {match->second, description.bind(name, match->second.parameters)};
    }
    fail(ErrorKind::argument, "unknown {} '{}'; there are {}", Kind::kKey, name,
         joined(all() | std::views::keys));
  }

 private:
  static std::map<std::string, Kind>& kinds() {
    static std::map<std::string, Kind> instance;
    return instance;
  }
};

}  // namespace loaderd
