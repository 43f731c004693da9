#include "tests/loader/image/codecs/jpeg/support.hpp"

#include <algorithm>

#include "loader/base/error.hpp"

namespace loaderd::testing {
namespace {

struct Collector final : RowSink {
  void write(const Rows& band) override {
    for (int y = 0; y < band.size.height; ++y) {
      for (int channel = 0; channel < kChannels; ++channel) {
        const uint8_t* row = band.row(channel, y);
        pixels.insert(pixels.end(), row, row + band.size.width);
        slack = row[band.size.width + kRowSlackBytes - 1];
      }
    }
  }
  std::vector<uint8_t> pixels;
  volatile uint8_t slack = 0;  // read so that the address sanitizer checks it
};

template <class ChooseWindow>
Outcome decode(Codec& codec, Bytes file, ChooseWindow choose_window) {
  try {
    Collector collector;
    const DecodePath path = codec.decode(choose_window(codec.open(file)), collector);
    return {.pixels = std::move(collector.pixels), .path = path};
  } catch (const Error& error) {
    return {.error = error.what()};
  }
}

std::pair<int, int> random_span(int extent, std::mt19937& random) {
  const int longest = random() % 4 == 0 ? std::min(extent, 4) : extent;
  const int length = 1 + static_cast<int>(random() % longest);
  const int start = static_cast<int>(random() % (extent - length + 1));
  const auto place = random() % 6;
  return {place == 0 ? 0 : place == 1 ? extent - length : start, length};
}

}  // namespace

Outcome decode_window(Codec& codec, Bytes file, Box window) {
  return decode(codec, file, [&](Size) { return window; });
}

Outcome decode_whole(Codec& codec, Bytes file) { return decode(codec, file, Box::whole); }

std::vector<uint8_t> crop_pixels(const std::vector<uint8_t>& whole, Size size, Box window) {
  std::vector<uint8_t> pixels;
  for (int row = window.top * kChannels; row < window.bottom() * kChannels; ++row) {
    const uint8_t* first = &whole[size_t{1} * row * size.width + window.left];
    pixels.insert(pixels.end(), first, first + window.width);
  }
  return pixels;
}

void damage(std::vector<uint8_t>& file, std::mt19937& random) {
  const size_t header_bytes = std::min<size_t>(file.size(), 700);
  const auto at = file.begin() + random() % (random() % 4 == 0 ? header_bytes : file.size());
  const auto length = std::min<ptrdiff_t>(1 + random() % 8, file.end() - at);
  switch (random() % 6) {
    case 0:
      file.erase(at, at + length);
      break;
    case 1:
      file.insert(random() % 2 == 0 ? at : file.end() - 2, length, random() % 2 == 0 ? 0xFF : 0);
      break;
    case 2:
      file.insert(at, {0xFF, static_cast<uint8_t>(0xD0 + random() % 10)});
      break;
    case 3:
      file.erase(at, file.end() - std::min<ptrdiff_t>(random() % 3, length));
      break;
    default:
      *at ^= 1 << random() % 8;
  }
}

Box random_window(Size size, std::mt19937& random) {
  const auto [left, width] = random_span(size.width, random);
  const auto [top, height] = random_span(size.height, random);
  return {left, top, width, height};
}

}  // namespace loaderd::testing
