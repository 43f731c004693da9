#pragma once

#include <map>
#include <string>

#include "loader/base/error.hpp"
#include "loader/base/joined.hpp"
#include "loader/base/value.hpp"

namespace loaderd {

// The kinds of op, or of dataset, that a description can name. Each kind's own file declares it
// with a static Registration. `Kind` has a `name` and `parameters`, and `kKey` is the JSON key
// that holds the name.
template <class Kind>
class Registry {
 public:
  struct Registration {
    explicit Registration(Kind kind) { registered().add(std::move(kind)); }
  };

  static Registry& registered() {
    static Registry instance;
    return instance;
  }

  void add(Kind kind) {
    kind.parameters.insert(kind.parameters.begin(), Parameter(Kind::kKey, Takes::text));
    kinds_.emplace(kind.name, std::move(kind));
  }
  const std::map<std::string, Kind>& all() const { return kinds_; }

  // The kind that `description` names, and its arguments with the defaults filled in.
  std::pair<const Kind&, Value> resolve(const Value& description) const {
    const std::string name = description[Kind::kKey].text();
    if (const auto match = kinds_.find(name); match != kinds_.end()) {
      return {match->second, description.bind(name, match->second.parameters)};
    }
    fail(ErrorKind::argument, "unknown {} '{}'; there are {}", Kind::kKey, name,
         joined(kinds_ | std::views::keys));
  }

 private:
  std::map<std::string, Kind> kinds_;
};

}  // namespace loaderd
