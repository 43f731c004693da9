#pragma once

#include "loader/base/value.hpp"
#include "loader/transform/transform.hpp"

namespace loaderd {

inline constexpr Parameter kExifParameter{"exif", Takes::boolean, "false"};
inline constexpr Parameter kTruncatedParameter{"load_truncated", Takes::boolean, "false"};
inline constexpr Parameter kIgnoreIndexParameter{"ignore_index", Takes::integer, "255"};
inline constexpr Parameter kRemapParameter{"remap", Takes::mapping, "null"};
inline constexpr Parameter kModeParameter{"mode", Takes::text, R"("RGB")"};

// The first of `parts` is an image, which has a shape if it is pixels. A mask or boxes may follow.
// Reads `transform` and the arguments above, `ignore_index` and `remap` only for a mask. If there
// is a `channels_last`, it says how bytes are laid out when no op is Normalize.
std::unique_ptr<Transform> make_image_transform(const Value& arguments,
                                                std::span<const Field> parts);

}  // namespace loaderd
