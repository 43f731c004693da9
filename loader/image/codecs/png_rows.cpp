#include "loader/image/codecs/png_rows.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <array>

#include "loader/image/codecs/png_chunks.hpp"

namespace loaderd {
namespace {

enum RowFilter : uint8_t { kNone, kLeft, kAbove, kAverage, kPaeth };

// Whichever neighbour is nearest to left + above - corner, by two comparisons with no branch.
[[gnu::always_inline]] inline int paeth(int left, int above, int corner) {
  const int pivot = 3 * corner - above - left;
  const int low = std::min(left, above);
  const int high = std::max(left, above);
  const int not_high = __builtin_expect_with_probability(high <= pivot, 1, 0.5) ? low : corner;
  return __builtin_expect_with_probability(pivot <= low, 1, 0.5) ? high : not_high;
}

// Each byte depends on the pixel to its left, which stays in registers.
template <int kPixelBytes, class Predict>
void add_predictions(uint8_t* row, const uint8_t* above, size_t bytes, Predict predict) {
  std::array<int, kPixelBytes> left{};
  std::array<int, kPixelBytes> corner{};
  for (size_t pixel = 0; pixel < bytes; pixel += kPixelBytes) {
#pragma GCC unroll 8
    for (int byte = 0; byte < kPixelBytes; ++byte) {
      const int up = above[pixel + byte];
      left[byte] = (row[pixel + byte] + predict(left[byte], up, corner[byte])) & 0xFF;
      row[pixel + byte] = left[byte];
      corner[byte] = up;
    }
  }
}

void add_above(uint8_t* __restrict row, const uint8_t* __restrict above, size_t bytes) {
  constexpr size_t kRun = 16;  // a fixed length, which the compiler turns into vector code
  size_t done = 0;
  for (; done + kRun <= bytes; done += kRun) {
    for (size_t byte = 0; byte < kRun; ++byte) row[done + byte] += above[done + byte];
  }
  for (; done < bytes; ++done) row[done] += above[done];
}

// `row` has its filter's number before it, and a finished row before that.
template <int kPixelBytes>
bool unfilter(uint8_t* row, size_t bytes) {
  const uint8_t* above = row - 1 - bytes;
  const auto add = [&](auto predict) { add_predictions<kPixelBytes>(row, above, bytes, predict); };
  const uint8_t filter = row[-1];
  if (filter == kLeft) add([](int left, int, int) { return left; });
  if (filter == kAbove) add_above(row, above, bytes);
  if (filter == kAverage) add([](int left, int up, int) { return (left + up) >> 1; });
  if (filter == kPaeth) add([](int left, int up, int corner) { return paeth(left, up, corner); });
  return filter <= kPaeth;
}

}  // namespace

void PngRows::Free::operator()(libdeflate_decompressor* inflater) const {
  libdeflate_free_decompressor(inflater);
}

const uint8_t* PngRows::read(Bytes file, const Layout& layout) {
  constexpr std::array kUnfilters{unfilter<1>, unfilter<2>, unfilter<3>, unfilter<4>};
  if (layout.pixel_bytes > std::ssize(kUnfilters)) return nullptr;
  const size_t stride = layout.row_bytes + 1;
  // The first row is predicted from one of zeros.
  uint8_t* start = std::fill_n(rows_.reserve(stride * (layout.rows + 1)), stride, 0);
  if (!inflate(file, {start, stride * layout.rows})) return nullptr;
  for (size_t y = 0; y < layout.rows; ++y) {
    if (!kUnfilters[layout.pixel_bytes - 1](start + y * stride + 1, layout.row_bytes))
      return nullptr;
  }
  return start + 1;
}

bool PngRows::inflate(Bytes file, std::span<uint8_t> result) {
  stream_.clear();
  for_each_png_chunk(file, [&](const PngChunk& chunk) {
    if (chunk.type == "IDAT") stream_.append_range(chunk.data);
  });
  if (!inflater_) inflater_.reset(libdeflate_alloc_decompressor());
  if (!inflater_) throw std::bad_alloc();
  return !stream_.empty() &&
         libdeflate_zlib_decompress(inflater_.get(), stream_.data(), stream_.size(), result.data(),
                                    result.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace loaderd
