#include "loader/image/codecs/jpeg/bands.hpp"

#include <algorithm>

#include "loader/image/codecs/jpeg/arithmetic.hpp"

namespace loaderd::jpeg {
namespace {

// The first MCU along one axis and their number. Subsampled chroma reaches one pixel further.
std::pair<int, int> mcu_span(int first, int end, int extent, int luma_blocks) {
  const int reach = luma_blocks - 1;
  const int side = luma_blocks * kBlockSide;
  const int first_mcu = std::max(first - reach, 0) / side;
  return {first_mcu, (std::min(end + reach, extent) - 1) / side + 1 - first_mcu};
}

}  // namespace

Box mcus_for(const Frame& frame, Box window) {
  const auto [left, width] =
      mcu_span(window.left, window.right(), frame.size.width, frame.luma_columns);
  const auto [top, height] =
      mcu_span(window.top, window.bottom(), frame.size.height, frame.luma_rows);
  return {left, top, width, height};
}

void Bands::begin(const Kernels& kernels, const Frame& frame, Box window, RowSink& sink) {
  kernels_ = &kernels;
  sink_ = &sink;
  frame_ = frame;
  rest_ = window;
  mcus_ = mcus_for(frame, window);

  // Rows an odd number of cache lines apart do not evict each other.
  stride_ =
      round_up(mcus_.width * frame.mcu_width() + kKernelSlack, kCacheLineBytes) | kCacheLineBytes;
  const ptrdiff_t plane_bytes = (frame.mcu_height() + 1) * stride_;
  uint8_t* const first =
      memory_.reserve(kKernelSlack + 2 * kChannels * plane_bytes + kRowSlackBytes) + kKernelSlack;
  for (int index = 0; index < kChannels; ++index) {
    planes_[index] = first + index * plane_bytes + stride_;
    rgb_[index] = first + (kChannels + index) * plane_bytes;
  }
}

void Bands::finish_row(int mcu_row) {
  // In 4:2:0 the last row blends with chroma of the next MCUs, so it waits for them.
  const bool holds_back = frame_.luma_rows == 2 && mcu_row + 1 < frame_.mcu_rows();
  const int end = std::min((mcu_row + 1) * frame_.mcu_height() - holds_back, rest_.bottom());
  if (frame_.luma_columns == 2) repeat_chroma_edges();
  if (end > rest_.top) {
    sink_->write(convert(mcu_row, {rest_.width, end - rest_.top}));
    rest_ = {rest_.left, end, rest_.width, rest_.bottom() - end};
  }
  if (!holds_back) return;
  for (int component = 0; component < kMaxComponents; ++component) {
    const int last = (component == 0 ? frame_.mcu_height() : kBlockSide) - 1;
    uint8_t* const first = planes_[component] - 1;
    std::memcpy(first - stride_, first + last * stride_, stride_);
  }
}

void Bands::repeat_chroma_edges() {
  const int end = frame_.chroma_width() - mcus_.left * kBlockSide;
  for (int component = 1; component < kMaxComponents; ++component) {
    for (int y = 0; y < kBlockSide; ++y) {
      uint8_t* const row = planes_[component] + y * stride_;
      if (mcus_.left == 0) row[-1] = row[0];
      if (mcus_.right() == frame_.mcu_columns()) row[end] = row[end - 1];
    }
  }
}

Rows Bands::convert(int mcu_row, Size size) {
  const int left = rest_.left - mcus_.left * frame_.mcu_width();
  const uint8_t* const luma = planes_[0] + (rest_.top - mcu_row * frame_.mcu_height()) * stride_;
  if (frame_.components == 1) return {{luma + left, luma + left, luma + left}, stride_, size};

  const int skipped = left % 2;
  const int chroma_left = (left - skipped) / frame_.luma_columns;
  const int chroma_height = frame_.chroma_height();
  const auto chroma = [&](int row) {
    const ptrdiff_t offset = (row - mcu_row * kBlockSide) * stride_ + chroma_left;
    return std::array<const uint8_t*, 2>{planes_[1] + offset, planes_[2] + offset};
  };
  for (int row = 0; row < size.height; ++row) {
    const int y = rest_.top + row;
    const bool is_halved = frame_.luma_rows == 2;
    const ptrdiff_t offset = row * stride_;
    const ColorSources sources{luma + offset + left - skipped, chroma(is_halved ? y / 2 : y),
                               chroma(is_halved ? farther_sample(y, chroma_height) : y)};
    kernels_->convert_row(frame_, sources, skipped + size.width,
                          {rgb_[0] + offset, rgb_[1] + offset, rgb_[2] + offset});
  }
  return {{rgb_[0] + skipped, rgb_[1] + skipped, rgb_[2] + skipped}, stride_, size};
}

}  // namespace loaderd::jpeg
