#include "loader/image/pixels/image.hpp"

#include <cstring>

namespace loaderd {

void Image::reset(Size size) {
  size_ = size;
  stride_ = static_cast<ptrdiff_t>(round_up(size.width, kCacheLineBytes));
  rows_written_ = 0;
  pixels_.reserve(kChannels * stride_ * size.height + kRowSlackBytes);
}

void Image::write(const Rows& band) {
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int y = 0; y < band.size.height; ++y) {
      std::memcpy(row(channel, rows_written_ + y), band.row(channel, y), size_.width);
    }
  }
  rows_written_ += band.size.height;
}

}  // namespace loaderd
