#pragma once

#include "loader/base/value.hpp"
#include "loader/transform/transform.hpp"

namespace loaderd {

inline constexpr Parameter kExifParameter{"exif", Takes::boolean, "false"};
inline constexpr Parameter kTruncatedParameter{"load_truncated", Takes::boolean, "false"};
inline constexpr Parameter kIgnoreIndexParameter{"ignore_index", Takes::integer, "255"};
inline constexpr Parameter kRemapParameter{"remap", Takes::mapping, "null"};

// Takes an encoded image and, if `has_mask`, then a mask. Reads `transform` and the arguments
// above, the last two only for a mask. If there is a `channels_last`, it says how bytes are laid
// out when no op is Normalize.
std::unique_ptr<Transform> make_image_transform(const Value& arguments, bool has_mask);

}  // namespace loaderd
