#pragma once

#include "loader/base/value.hpp"
#include "loader/transform/transform.hpp"

namespace loaderd {

inline constexpr Parameter kColumnsParameter{"columns", Takes::integer, "null"};

// Takes one .npy or .bin file of points. Reads `transform` and `columns`.
std::unique_ptr<Transform> make_point_transform(const Value& arguments);

}  // namespace loaderd
