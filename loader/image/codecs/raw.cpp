#include "loader/image/codecs/raw.hpp"

#include <algorithm>

#include "loader/base/error.hpp"
#include "loader/image/codecs/raster_codecs.hpp"
#include "loader/image/codecs/samples.hpp"

namespace loaderd {
namespace {

constexpr int kBandRows = 16;
constexpr int kMaxChannels = 4;

}  // namespace

void RawCodec::describe(const Part& part) {
  const Shape shape = part.shape.value_or(Shape());
  const std::span<const int64_t> sides = shape.dimensions();
  channels_last_ = part.channels_last;
  const size_t first = channels_last_ ? 0 : 1;
  if (sides.size() != 3 || sides[channels_last_ ? 2 : 0] > kMaxChannels || part.bytes.empty() ||
      shape.bytes(kUint8) != part.bytes.size()) {
    fail(ErrorKind::argument,
         "pixels must be {} with 1 to 4 channels, a byte each, not {} bytes of shape {}",
         channels_last_ ? "(height, width, channels)" : "(channels, height, width)",
         part.bytes.size(), shape.to_string());
  }
  channels_ = static_cast<int>(sides[channels_last_ ? 2 : 0]);
  size_ = checked_size(sides[first + 1], sides[first]);
}

Size RawCodec::open(Bytes pixels) {
  pixels_ = pixels;
  return size_;
}

DecodePath RawCodec::decode(Box window, RowSink& sink) {
  const int colors = channels_ < kChannels ? 1 : kChannels;
  for (int top = window.top; top < window.bottom(); top += kBandRows) {
    band_.reset({window.width, std::min(kBandRows, window.bottom() - top)});
    for (int y = 0; y < band_.size().height; ++y) {
      const int64_t first = int64_t{top + y} * size_.width + window.left;
      const std::array planes{band_.row(0, y), band_.row(1, y), band_.row(2, y)};
      if (channels_last_) {
        split_bytes(&pixels_[first * channels_], channels_, window.width,
                    std::span(planes).first(colors));
        continue;
      }
      for (int color = 0; color < colors; ++color) {
        std::copy_n(&pixels_[color * size_.pixels() + first], window.width, planes[color]);
      }
    }
    Rows rows = band_.rows();
    if (colors == 1) rows.planes.fill(rows.planes[0]);
    sink.write(rows);
  }
  return DecodePath::other_format;
}

}  // namespace loaderd
