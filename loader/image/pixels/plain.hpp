#pragma once

#include "loader/image/pixels/image.hpp"
#include "loader/image/pixels/tensor_format.hpp"

// Scalar versions of what Warper fuses: the definition that it is tested against.
namespace loaderd::plain {

// Pillow's `resize`.
void resize(const Rows& source, Size size, Filter filter, Image& result);
void flip(const Rows& source, bool horizontal, bool vertical, Image& result);
void store(const Rows& source, const TensorFormat& format, void* tensor);

}  // namespace loaderd::plain
