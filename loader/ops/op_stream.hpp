#pragma once

#include <string_view>

#include "loader/value.hpp"
#include "rng/stream.hpp"

namespace loaderd {

// The random stream of the op that is the `occurrence`th of its name, unless it has a `seed`.
inline uint64_t op_stream(std::string_view name, uint64_t occurrence, const Value& arguments) {
  const bool seeded = arguments.has("seed") && !arguments["seed"].is_null();
  return seeded ? rng::stream_id("seed", arguments["seed"].unsigned_integer())
                : rng::stream_id(name, occurrence);
}

}  // namespace loaderd
