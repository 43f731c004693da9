#include <doctest/doctest.h>

#include "loader/image/codecs/libjpeg_codec.hpp"
#include "tests/loader/image/codecs/jpeg/support.hpp"
#include "tests/support/files.hpp"

namespace loaderd::testing {
namespace {

TEST_CASE("jpeg: libjpeg's windows equal the same part of its whole picture") {
  const auto codec = jpeg::make_libjpeg_codec();
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const std::string& path : shared_files("formats/jpeg")) {
    const std::vector<uint8_t> file = read_file(path);
    const Outcome whole = decode_whole(*codec, file);
    if (!whole.error.empty()) continue;
    const Size size = codec->open(file);
    for (int trial = 0; trial < (size.pixels() < 100'000 ? 400 : 4); ++trial) {
      const Box window = random_window(size, random);
      INFO(path, " ", window.left, ",", window.top, " ", window.width, "x", window.height);
      CHECK(
          (decode_window(*codec, file, window).pixels == crop_pixels(whole.pixels, size, window)));
    }
  }
}

}  // namespace
}  // namespace loaderd::testing
