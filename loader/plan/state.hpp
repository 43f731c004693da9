#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "loader/plan/cursor.hpp"

namespace loaderd {

// What a saved position is a position in.
struct Identity {
  std::string dataset;   // fingerprint
  std::string pipeline;  // fingerprint
  std::string order;     // "sequential", "shuffled", or a user's sampler and its world size
};

struct State {
  uint64_t seed = 0;
  Place place;
  Identity identity;

  std::string to_json() const;
  static State from_json(std::string_view json);
  // Throws a state Error that says what has changed since the state was saved.
  void require(const Identity& present) const;
};

}  // namespace loaderd
