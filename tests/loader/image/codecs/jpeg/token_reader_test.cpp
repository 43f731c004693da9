#include "loader/image/codecs/jpeg/token_reader.hpp"

#include <doctest/doctest.h>

#include "loader/image/codecs/jpeg/arithmetic.hpp"
#include "loader/image/codecs/libjpeg_codec.hpp"
#include "tests/loader/image/codecs/jpeg/encoder.hpp"
#include "tests/loader/image/codecs/jpeg/support.hpp"
#include "tests/support/simd.hpp"

namespace loaderd::testing {
namespace {

using namespace jpeg;

// Reads a whole scan with the reader, and keeps each block's dequantised coefficients.
struct Coefficients final : TokenSink {
  explicit Coefficients(Bytes file)
      : header(parse_header(file).value()),
        frame(header.frame),
        blocks(frame.mcus() * frame.mcu_blocks()) {
    TokenReader reader;
    REQUIRE(reader.open(*current_kernels(), header, file));
    reader.read(blocks.size(), *this);
    REQUIRE(is_complete);
    work = reader.work();
  }

  bool take(std::span<Token> tokens, uint32_t origin) override {
    for (Token token : tokens) {
      const uint32_t block = (origin + token.position) / kBlockSize;
      const uint32_t zigzag = (origin + token.position) % kBlockSize;
      if (block >= blocks.size()) {
        is_complete |= zigzag == 0;
        continue;
      }
      const int component = frame.component_of(block % frame.mcu_blocks());
      if (zigzag == 0) token.value = dc_sums[component] += token.value;
      blocks[block][natural_index(zigzag)] =
          dequantize(token.value, header.components[component].quantizers[zigzag]);
    }
    return !is_complete;
  }
  void restart() override { dc_sums = {}; }

  Header header;
  Frame frame;
  std::vector<std::array<int16_t, kBlockSize>> blocks;
  std::array<int16_t, kMaxComponents> dc_sums{};
  bool is_complete = false;
  Work work;
};

// The picture by the scalar arithmetic alone, laid out as an Outcome's.
std::vector<uint8_t> scalar_pixels(const Coefficients& scan) {
  const Frame& frame = scan.frame;
  std::vector<std::array<uint8_t, kBlockSize>> samples(scan.blocks.size());
  for (size_t block = 0; block < samples.size(); ++block) {
    REQUIRE(inverse_dct(scan.blocks[block].data(), samples[block].data()));
  }
  const auto sample = [&](int component, int x, int y) -> int {
    const int columns = component == 0 ? frame.luma_columns : 1;
    const int rows = component == 0 ? frame.luma_rows : 1;
    const int mcu = y / 8 / rows * frame.mcu_columns() + x / 8 / columns;
    const int block = component == 0 ? y / 8 % rows * columns + x / 8 % columns
                                     : frame.luma_blocks() + component - 1;
    return samples[mcu * frame.mcu_blocks() + block][y % 8 * 8 + x % 8];
  };
  const auto chroma = [&](int component, int x, int y) {
    if (frame.components == 1) return kSampleCenter;
    return upsample(frame, x, y,
                    [&](int column, int row) { return sample(component, column, row); });
  };
  const auto [width, height] = frame.size;
  std::vector<uint8_t> pixels(frame.size.pixels() * kChannels);
  for (int index = 0; index < width * height; ++index) {
    const int x = index % width;
    const int y = index / width;
    const jpeg::Rgb rgb = to_rgb(sample(0, x, y), chroma(1, x, y), chroma(2, x, y));
    uint8_t* const red = &pixels[y * kChannels * width + x];
    std::tie(red[0], red[width], red[2 * width]) = std::tie(rgb.red, rgb.green, rgb.blue);
  }
  return pixels;
}

template <class Body>
void for_each_lane_target(Body body) {
  for_each_simd_target([&] {
    if (current_kernels() != nullptr) body();
  });
}

TEST_CASE("jpeg: the scalar arithmetic gives libjpeg's bytes") {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  const auto libjpeg = jpeg::make_libjpeg_codec();
  for_each_lane_target([&] {
    for (int trial = 0; trial < 60; ++trial) {
      CAPTURE(trial);
      const std::vector<uint8_t> file = encode_jpeg(random_encoding(100, random), random);
      if (!parse_header(file)) continue;
      CHECK((scalar_pixels(Coefficients(file)) == decode_whole(*libjpeg, file).pixels));
    }
  });
}

TEST_CASE("jpeg: the lanes do nearly all the work on an ordinary scan") {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
  for (const int restart_interval : {0, 3}) {
    const Encoding encoding{{800, 600}, Sampling::full,  Content::smooth, Tables::standard,
                            95,         restart_interval};
    const std::vector<uint8_t> file = encode_jpeg(encoding, random);
    for_each_lane_target([&] {
      const Work work = Coefficients(file).work;
      CHECK(work.serially * 20 < work.in_lanes);
    });
  }
}

// Every block of a flat picture is the same two one-bit codes in both pairs of tables, so nothing
// tells a lane which block of the MCU it is in. Only those that start right are ever in step.
TEST_CASE("jpeg: a scan whose lanes never fall into step takes linear work") {
  std::mt19937 random(4);  // NOLINT(bugprone-random-generator-seed)
  for (const int height : {1024, 4096}) {
    const std::vector<uint8_t> file = encode_jpeg(
        {{2048, height}, Sampling::half_both, Content::flat, Tables::optimized}, random);
    for_each_lane_target([&] {
      const Coefficients scan(file);
      const size_t tokens = 2 * scan.blocks.size();
      CHECK(scan.work.serially > tokens / 4);
      CHECK(scan.work.serially <= tokens);
      CHECK(scan.work.in_lanes <= 3 * tokens);
    });
  }
}

}  // namespace
}  // namespace loaderd::testing
