#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "loader/base/bytes.hpp"
#include "loader/image/pixels/geometry.hpp"

namespace loaderd {

inline constexpr int kChannels = 3;
using Rgb = std::array<uint8_t, kChannels>;

// Vector loads may run this far past the last pixel of any row. What they find there is
// unspecified.
inline constexpr size_t kRowSlackBytes = 128;

// A view of planar 8-bit RGB rows. Grey rows may give the same plane three times.
struct Rows {
  std::array<const uint8_t*, kChannels> planes{};
  ptrdiff_t stride = 0;
  Size size;

  const uint8_t* row(int channel, int y) const { return planes[channel] + y * stride; }
  Rows crop(Box box) const {
    return {{row(0, box.top) + box.left, row(1, box.top) + box.left, row(2, box.top) + box.left},
            stride,
            box.size()};
  }
};

// Takes a picture from top to bottom, a band at a time, while the band is still in cache.
class RowSink {
 public:
  virtual ~RowSink() = default;
  // The band is valid only during the call.
  virtual void write(const Rows& band) = 0;
};

// A picture whose pixels are made when they are asked for.
class RowSource {
 public:
  virtual ~RowSource() = default;
  // `window` lies inside the picture.
  virtual void read(Box window, RowSink& sink) = 0;
};

// A planar 8-bit RGB picture that keeps its memory from one sample to the next.
class Image final : public RowSink {
 public:
  // Gives the image a new size, with unspecified pixels, and makes `write` start at the top.
  void reset(Size size);
  void write(const Rows& band) override;

  Size size() const { return size_; }
  ptrdiff_t stride() const { return stride_; }
  uint8_t* row(int channel, int y) const {
    return pixels_.data() + (ptrdiff_t{channel} * size_.height + y) * stride_;
  }
  Rows rows() const { return {{row(0, 0), row(1, 0), row(2, 0)}, stride_, size_}; }

 private:
  Scratch<uint8_t> pixels_;
  Size size_;
  ptrdiff_t stride_ = 0;
  int rows_written_ = 0;
};

}  // namespace loaderd
