#include "loader/image/pixels/transpose.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/image/pixels/transpose.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace loaderd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<uint8_t, 16> kBytes;
constexpr int kSide = hn::MaxLanes(kBytes);
using Square = hn::Vec<decltype(kBytes)>[kSide];

// Interleaving the upper half of the rows with the lower rotates the bits of a byte's row and
// column by one place. After half a turn they have changed places.
HWY_INLINE void transpose([[maybe_unused]] Square& rows) {
#if HWY_TARGET != HWY_SCALAR
  HWY_UNROLL(4)
  for (int turned = 1; turned < kSide; turned *= 2) {
    Square mixed;
    HWY_UNROLL(8)
    for (int row = 0; row < kSide / 2; ++row) {
      mixed[2 * row] = hn::InterleaveLower(kBytes, rows[row], rows[row + kSide / 2]);
      mixed[2 * row + 1] = hn::InterleaveUpper(kBytes, rows[row], rows[row + kSide / 2]);
    }
    HWY_UNROLL(16)
    for (int row = 0; row < kSide; ++row) rows[row] = mixed[row];
  }
#endif
}

// Works in whole squares, which run over into the slack of `source` and the padding of `band`.
void transpose_channel(const Rows source, int channel, uint8_t* band, ptrdiff_t band_stride) {
  for (int top = 0; top < source.size.height; top += kSide) {
    for (int left = 0; left < source.size.width; left += kSide) {
      Square square;
      HWY_UNROLL(16)
      for (int row = 0; row < kSide; ++row) {
        square[row] = hn::LoadU(
            kBytes, source.row(channel, std::min(top + row, source.size.height - 1)) + left);
      }
      transpose(square);
      HWY_UNROLL(16)
      for (int row = 0; row < kSide; ++row)
        hn::Store(square[row], kBytes, band + (left + row) * band_stride + top);
    }
  }
}

}  // namespace loaderd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace loaderd {

HWY_EXPORT(transpose_channel);

void write_transposed(const Rows& source, Image& band, RowSink& sink) {
  // A band uses up each cache line of the source that it touches.
  constexpr int kBandRows = kCacheLineBytes;
  const int height = source.size.height;
  band.reset({height, kBandRows});
  for (int left = 0; left < source.size.width; left += kBandRows) {
    const int columns = std::min(kBandRows, source.size.width - left);
    for (int channel = 0; channel < kChannels; ++channel) {
      HWY_DYNAMIC_DISPATCH(transpose_channel)(source.crop({left, 0, columns, height}), channel,
                                              band.row(channel, 0), band.stride());
    }
    sink.write(band.rows().crop({0, 0, height, columns}));
  }
}

}  // namespace loaderd
#endif
