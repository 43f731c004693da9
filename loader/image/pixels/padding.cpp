#include "loader/image/pixels/padding.hpp"

#include <algorithm>
#include <vector>

namespace loaderd {

int Border::source_of(int position, int length) const {
  if (position >= 0 && position < length) return position;
  if (mode == Mode::constant) return kFilled;
  if (mode == Mode::edge || length == 1) return std::clamp(position, 0, length - 1);
  const bool repeats_edge = mode == Mode::symmetric;
  const int period = repeats_edge ? 2 * length : 2 * length - 2;
  const int phase = (position % period + period) % period;
  return phase < length ? phase : period - phase - (repeats_edge ? 1 : 0);
}

void pad_image(const Rows& source, Margins margins, const Border& border, Image& result) {
  const Size size = margins.around(source.size);
  result.reset(size);
  const int width = source.size.width;
  std::vector<int> columns(size.width);
  for (int x = 0; x < size.width; ++x) columns[x] = border.source_of(x - margins.left, width);
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int y = 0; y < size.height; ++y) {
      uint8_t* row = result.row(channel, y);
      const int source_y = border.source_of(y - margins.top, source.size.height);
      if (border.mode == Border::Mode::constant) std::fill_n(row, size.width, border.fill[channel]);
      if (source_y == Border::kFilled) continue;
      const uint8_t* from = source.row(channel, source_y);
      std::copy_n(from, width, row + margins.left);
      if (border.mode == Border::Mode::constant) continue;
      const auto pixel = [from](int column) { return from[column]; };
      std::ranges::transform(std::span(columns).first(margins.left), row, pixel);
      std::ranges::transform(std::span(columns).last(margins.right), row + margins.left + width,
                             pixel);
    }
  }
}

}  // namespace loaderd
