#pragma once

#include <cstdint>

#include "loader/base/bytes.hpp"
#include "loader/image/pixels/geometry.hpp"

namespace loaderd {

// A plane of class numbers that keeps its memory from one sample to the next. Its rows follow one
// another with no gap.
class Mask {
 public:
  // Gives the mask a new size, with unspecified values.
  void reset(Size size) {
    size_ = size;
    classes_.reserve(size.pixels());
  }

  Size size() const { return size_; }
  uint16_t* row(int y) const { return classes_.data() + ptrdiff_t{y} * size_.width; }

 private:
  Scratch<uint16_t> classes_;
  Size size_;
};

}  // namespace loaderd
