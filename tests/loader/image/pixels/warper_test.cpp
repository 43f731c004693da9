#include "loader/image/pixels/warper.hpp"

#include <algorithm>
#include <random>
#include <vector>

#include "loader/base/formatted.hpp"
#include "loader/image/pixels/plain.hpp"
#include "tests/support/simd.hpp"

namespace loaderd::testing {
namespace {

constexpr Normalization kImageNet{{0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}};
// So small a deviation has no reciprocal in float32.
constexpr Normalization kNoFormula{{0.5F, 0, 1}, {1e-39F, 1, -3}};

std::vector<TensorFormat> all_formats() {
  std::vector<TensorFormat> formats(1);
  for (const bool channels_last : {false, true}) {
    for (const DType dtype : {kFloat32, kFloat16, kBfloat16}) {
      formats.emplace_back(kImageNet, dtype, channels_last);
      formats.emplace_back(Normalization{.scaling = Scaling::multiply}, dtype, channels_last);
      formats.emplace_back(kNoFormula, dtype, channels_last);
    }
  }
  return formats;
}

class Trials {
 public:
  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  int length(int most) { return between(1, std::min(most, 1 << between(1, 12))); }
  Box box_in(Size size) {
    if (between(0, 1)) return Box::whole(size);
    const int width = between(1, size.width);
    const int height = between(1, size.height);
    return {between(0, size.width - width), between(0, size.height - height), width, height};
  }

  // Warps a random picture on every target, and compares with the plain steps.
  void check(Size size, Size resized) {
    const Rows picture = make_picture(size);
    Warp warp{.source = box_in(size), .resized = resized, .filter = Filter(between(0, 2))};
    if (between(0, 7) == 0) warp.resized.width = warp.source.width;
    if (between(0, 7) == 0) warp.resized.height = warp.source.height;
    warp.window = box_in(warp.resized);
    warp.flip_horizontal = between(0, 1);
    warp.flip_vertical = between(0, 1);
    INFO(formatted("{}x{} to {}x{}, filter {}", warp.source.width, warp.source.height,
                   warp.resized.width, warp.resized.height, static_cast<int>(warp.filter)));

    Image whole, expected;
    plain::resize(picture.crop(warp.source), warp.resized, warp.filter, whole);
    plain::flip(whole.rows().crop(warp.window), warp.flip_horizontal, warp.flip_vertical, expected);
    check_tensor(picture, warp, expected);
    check_image(picture, warp, expected);
  }

 private:
  Rows make_picture(Size size) {
    // Black and white alone drive bicubic sums past both ends of a byte.
    const bool harsh = between(0, 2) == 0;
    pixels_.resize(kChannels * size.pixels());
    for (uint8_t& pixel : pixels_) pixel = harsh ? between(0, 1) * 255 : between(0, 255);
    const int64_t plane = between(0, 4) == 0 ? 0 : size.pixels();
    return {{pixels_.data(), &pixels_[plane], &pixels_[2 * plane]}, size.width, size};
  }

  // Each band is in memory of its own with just the promised slack, so a sanitizer sees any misuse.
  void feed(const Rows& picture, const Warp& warp, Box needed) {
    REQUIRE((needed.left >= warp.source.left && needed.right() <= warp.source.right() &&
             needed.top >= warp.source.top && needed.bottom() <= warp.source.bottom()));
    const bool grey = picture.planes[0] == picture.planes[1];
    const int band_height = length(needed.height);
    for (int top = needed.top; top < needed.bottom(); top += band_height) {
      const Size size{needed.width, std::min(band_height, needed.bottom() - top)};
      const int64_t plane = grey ? 0 : size.pixels();
      std::vector<uint8_t> band(2 * plane + size.pixels() + kRowSlackBytes, 0xEE);
      for (int channel = 0; channel < kChannels; ++channel) {
        for (int y = 0; y < size.height; ++y) {
          std::memcpy(&band[channel * plane + y * size.width],
                      picture.row(channel, top + y) + needed.left, size.width);
        }
      }
      warper_.write({{band.data(), &band[plane], &band[2 * plane]}, size.width, size});
    }
  }

  void check_tensor(const Rows& picture, const Warp& warp, const Image& expected) {
    const TensorFormat& format = formats_[between(0, formats_.size() - 1)];
    const size_t offset = between(0, 63) * format.dtype().bytes();
    const std::vector<uint8_t> blank(offset + format.bytes(expected.size()) + kCacheLineBytes,
                                     0xA5);
    std::vector<uint8_t> wanted = blank;
    plain::store(expected.rows(), format, &wanted[offset]);
    for_each_simd_target([&] {
      std::vector<uint8_t> tensor = blank;
      feed(picture, warp, warper_.begin(warp, format, &tensor[offset]));
      REQUIRE((tensor == wanted));
    });
  }

  void check_image(const Rows& picture, const Warp& warp, const Image& expected) {
    Image result;
    feed(picture, warp, warper_.begin(warp, result));
    REQUIRE((result.size() == expected.size()));
    int wrong_rows = 0;
    for (int channel = 0; channel < kChannels; ++channel) {
      for (int y = 0; y < result.size().height; ++y) {
        wrong_rows +=
            std::memcmp(result.row(channel, y), expected.row(channel, y), result.size().width) != 0;
      }
    }
    REQUIRE(wrong_rows == 0);
  }

  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): the trials must repeat
  std::vector<TensorFormat> formats_ = all_formats();
  std::vector<uint8_t> pixels_;
  Warper warper_;
};

}  // namespace

TEST_CASE("Warper equals the plain steps for pictures from one pixel up") {
  Trials trials;
  for (int trial = 0; trial < 600; ++trial) {
    trials.check({trials.length(150), trials.length(60)}, {trials.length(150), trials.length(60)});
  }
}

TEST_CASE("Warper equals the plain steps for every ratio of widths") {
  Trials trials;
  for (int width = 8; width < 800; width += 3)
    trials.check({width, 3}, {trials.between(60, 80), 2});
  for (int trial = 0; trial < 60; ++trial) {
    trials.check({trials.between(1000, 4000), 2}, {trials.length(100), 2});
    trials.check({trials.length(8), 2}, {trials.between(500, 2000), 2});
  }
}

TEST_CASE("Warper equals the plain steps for tall pictures, which resize vertically first") {
  Trials trials;
  for (int trial = 0; trial < 100; ++trial) {
    trials.check({trials.length(8), trials.between(100, 1500)},
                 {trials.length(20), trials.length(300)});
  }
}

TEST_CASE("Warper equals the plain steps for wide pictures that resize vertically first") {
  Trials trials;
  for (int trial = 0; trial < 60; ++trial) {
    const Size source{trials.between(60, 700), trials.between(20, 60)};
    trials.check(source, {source.width + trials.between(-4, 200), trials.length(10)});
  }
}

TEST_CASE("Warper asks only for the pixels that the filter reaches") {
  Warper warper;
  Image result;
  Warp warp{.source = {5, 7, 100, 100}, .resized = {50, 100}, .window = {10, 20, 5, 6}};
  CHECK((warper.begin(warp, result) == Box{5 + 19, 7 + 20, 12, 6}));
  warp.filter = Filter::nearest;
  CHECK((warper.begin(warp, result) == Box{5 + 21, 7 + 20, 9, 6}));
}

TEST_CASE(
    "usual normalizations have a formula, and one that would differ from its table has none") {
  CHECK(TensorFormat(kImageNet, kFloat32, false).formula().has_value());
  CHECK(TensorFormat({.scaling = Scaling::multiply}, kFloat16, false).formula().has_value());
  CHECK_FALSE(TensorFormat(kNoFormula, kFloat32, false).formula().has_value());
}

}  // namespace loaderd::testing
