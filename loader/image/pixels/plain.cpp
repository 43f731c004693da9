#include "loader/image/pixels/plain.hpp"

#include <cstring>
#include <vector>

#include "loader/image/pixels/any_filter.hpp"
#include "loader/image/pixels/tensor_edits.hpp"

namespace loaderd::plain {
namespace {

struct Taps {
  int first = 0;
  std::vector<int32_t> weights;

  uint8_t apply(const uint8_t* line, ptrdiff_t step) const {
    int32_t sum = kRoundingBias;
    ptrdiff_t tap = first;
    for (const int32_t weight : weights) sum += weight * line[tap++ * step];
    return pixel_from_sum(sum);
  }
};

std::vector<Taps> taps_for_side(int source, int resized, Filter filter) {
  std::vector<Taps> side(resized);
  if (filter_for_side(source, resized, filter) == Filter::nearest) {
    NearestWalk walk(source, resized);
    for (Taps& taps : side) taps = {walk.next(), {kUnitWeight}};
    return side;
  }
  const AnyFilter smooth(source, resized, filter);
  for (int output = 0; output < resized; ++output) {
    side[output].first = smooth.first_tap(output);
    double total = 0;
    for (int tap = side[output].first; tap < smooth.end_tap(output); ++tap) {
      total += smooth.response(output, tap);
    }
    for (int tap = side[output].first; tap < smooth.end_tap(output); ++tap) {
      side[output].weights.push_back(SmoothFilter::weight(smooth.response(output, tap), total));
    }
  }
  return side;
}

template <class PixelAt>
void fill(Image& image, Size size, PixelAt pixel_at) {
  image.reset(size);
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int y = 0; y < size.height; ++y) {
      for (int x = 0; x < size.width; ++x) image.row(channel, y)[x] = pixel_at(channel, x, y);
    }
  }
}

void resize_width(const Rows& source, int width, Filter filter, Image& result) {
  const std::vector<Taps> side = taps_for_side(source.size.width, width, filter);
  fill(result, {width, source.size.height},
       [&](int channel, int x, int y) { return side[x].apply(source.row(channel, y), 1); });
}

void resize_height(const Rows& source, int height, Filter filter, Image& result) {
  const std::vector<Taps> side = taps_for_side(source.size.height, height, filter);
  fill(result, {source.size.width, height}, [&](int channel, int x, int y) {
    return side[y].apply(source.row(channel, 0) + x, source.stride);
  });
}

}  // namespace

void resize(const Rows& source, Size size, Filter filter, Image& result) {
  Image halfway;
  if (resizes_vertically_first(source.size, size)) {
    resize_height(source, size.height, filter, halfway);
    resize_width(halfway.rows(), size.width, filter, result);
  } else {
    resize_width(source, size.width, filter, halfway);
    resize_height(halfway.rows(), size.height, filter, result);
  }
}

void flip(const Rows& source, bool horizontal, bool vertical, Image& result) {
  const Size size = source.size;
  fill(result, size, [&](int channel, int x, int y) {
    return source.row(channel,
                      vertical ? size.height - 1 - y : y)[horizontal ? size.width - 1 - x : x];
  });
}

void store(const Rows& source, const TensorFormat& format, void* tensor) {
  const ImageTensor layout = ImageTensor::of(format, source.size);
  for (int channel = 0; channel < layout.channels; ++channel) {
    for (int y = 0; y < source.size.height; ++y) {
      for (int x = 0; x < source.size.width; ++x) {
        const uint32_t bits = format.table(channel)[source.row(channel, y)[x]];
        std::memcpy(static_cast<uint8_t*>(tensor) + layout.offset(channel, x, y), &bits,
                    layout.dtype.bytes());
      }
    }
  }
}

}  // namespace loaderd::plain
