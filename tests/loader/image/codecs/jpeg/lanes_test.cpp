#include <doctest/doctest.h>

#include "loader/base/error.hpp"
#include "loader/image/codecs/jpeg/kernels.hpp"
#include "loader/image/codecs/jpeg_codec.hpp"
#include "loader/image/codecs/libjpeg_codec.hpp"
#include "tests/loader/image/codecs/jpeg/encoder.hpp"
#include "tests/loader/image/codecs/jpeg/support.hpp"
#include "tests/support/files.hpp"
#include "tests/support/simd.hpp"

namespace loaderd::testing {
namespace {

// One codec for all files, as in a worker, so that anything left over from a file would show.
struct Codecs {
  std::unique_ptr<Codec> ours = make_jpeg_codec();
  std::unique_ptr<Codec> libjpeg = jpeg::make_libjpeg_codec();
  std::mt19937 random{4};  // NOLINT(bugprone-random-generator-seed)

  // Compares the whole picture and some windows on every target that has lanes. Returns whether the
  // lanes did them all.
  bool check(Bytes file, int windows) {
    const Outcome whole = decode_whole(*libjpeg, file);
    bool all_in_lanes = whole.error.empty();
    for_each_simd_target([&] {
      if (jpeg::current_kernels() == nullptr) return;
      const Outcome ours_whole = decode_whole(*ours, file);
      REQUIRE(ours_whole.same_as(whole));
      all_in_lanes &= ours_whole.path == DecodePath::jpeg_lanes;
      if (!whole.error.empty()) REQUIRE(decode_window(*ours, file, {0, 0, 1, 1}).same_as(whole));
      for (int trial = 0; trial < windows && whole.error.empty(); ++trial) {
        const Size size = ours->open(file);
        const Box window = random_window(size, random);
        INFO(window.left, ",", window.top, " ", window.width, "x", window.height);
        const Outcome part = decode_window(*ours, file, window);
        REQUIRE((part.pixels == crop_pixels(whole.pixels, size, window)));
        all_in_lanes &= part.path == DecodePath::jpeg_lanes;
      }
    });
    return all_in_lanes;
  }
};

TEST_CASE_FIXTURE(Codecs, "jpeg: the lanes give libjpeg's bytes for real files") {
  for (const char* folder : {"imagenet", "formats"}) {
    size_t plain = 0;
    size_t in_lanes = 0;
    for (const std::string& path : shared_files(folder)) {
      const std::vector<uint8_t> file = read_file(path);
      if (!text_of(file).starts_with("\xFF\xD8")) continue;
      CAPTURE(path);
      in_lanes += check(file, file.size() < 10'000 ? 100 : 20);
      plain += jpeg::parse_header(file).has_value();
    }
    CHECK(in_lanes >= plain * 9 / 10);  // a few are damaged
  }
}

TEST_CASE_FIXTURE(Codecs, "jpeg: the lanes take every sound baseline file, with libjpeg's bytes") {
  for (int trial = 0; trial < 1500; ++trial) {
    CAPTURE(trial);
    const int longest_side = trial % 50 == 0 ? 900 : trial % 3 == 0 ? 200 : trial % 3 * 20;
    const Encoding encoding = random_encoding(longest_side, random);
    const bool is_too_narrow =
        encoding.sampling >= Sampling::half_width && encoding.size.width <= 4;
    CHECK((check(encode_jpeg(encoding, random), 4) || is_too_narrow));
  }
}

TEST_CASE_FIXTURE(Codecs, "jpeg: the lanes give libjpeg's bytes at every tiny size") {
  for (int index = 0; index < 4 * 18 * 18; ++index) {
    CAPTURE(index);
    const Size size{1 + index / 4 % 18, 1 + index / 4 / 18};
    check(encode_jpeg({size, static_cast<Sampling>(index % 4), Content::noise}, random), 1);
  }
}

TEST_CASE_FIXTURE(Codecs, "jpeg: a lane that runs out of block numbers leaves the rest to others") {
  CHECK(check(encode_jpeg({{4000, 3000}, Sampling::grey, Content::flat, Tables::optimized}, random),
              1));
}

TEST_CASE_FIXTURE(Codecs, "jpeg: a damaged file has the same pixels or error on both paths") {
  int in_lanes = 0;
  constexpr int kTrials = 1500;
  for (int trial = 0; trial < kTrials; ++trial) {
    CAPTURE(trial);
    std::vector<uint8_t> file = encode_jpeg(random_encoding(120, random), random);
    damage(file, random);
    const auto header = jpeg::parse_header(file);
    if (header && header->frame.size.pixels() < 1'000'000) in_lanes += check(file, 2);
  }
  CHECK(in_lanes > kTrials / 20);
}

TEST_CASE_FIXTURE(Codecs, "jpeg: coefficients past the range of pictures go to libjpeg") {
  std::vector<uint8_t> file =
      encode_jpeg({{64, 64}, Sampling::grey, Content::extremes, Tables::standard, 100}, random);
  const size_t quantizers = text_of(file).find("\xFF\xDB") + 5;
  for (int quantizer = 1; quantizer < 256; ++quantizer) {
    std::fill_n(&file[quantizers], jpeg::kBlockSize, quantizer);
    const bool in_lanes = check(file, 1);
    if (quantizer > 16 && jpeg::current_kernels() != nullptr) CHECK_FALSE(in_lanes);
  }
}

TEST_CASE("jpeg: LOADERD_JPEG and the vector target choose the decoder") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const std::vector<uint8_t> file = encode_jpeg({{40, 30}}, random);
  const auto path_with = [&](const char* choice) {
    setenv("LOADERD_JPEG", choice, 1);
    return decode_whole(*make_jpeg_codec(), file).path;
  };
  CHECK_THROWS_WITH_AS(path_with("turbo"),
                       "LOADERD_JPEG is 'turbo', but it must be 'auto' or 'libjpeg'", Error);
  for_each_simd_target([&] {
    CHECK(path_with("LibJPEG") == DecodePath::libjpeg);
    const bool is_wide = simd_target().starts_with("AVX");
    CHECK(path_with("") == (is_wide ? DecodePath::jpeg_lanes : DecodePath::libjpeg));
  });
  unsetenv("LOADERD_JPEG");
}

}  // namespace
}  // namespace loaderd::testing
