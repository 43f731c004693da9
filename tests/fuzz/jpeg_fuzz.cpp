// Any bytes give the same pixels, or the same error, with the lanes as with libjpeg alone.

#include <cstdlib>

#include "loader/codecs/jpeg/jpeg.hpp"
#include "loader/codecs/jpeg/libjpeg_codec.hpp"
#include "loader/error.hpp"
#include "tests/loader/codecs/jpeg/support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace loaderd;
  constexpr int64_t kMostPixels = 1 << 18;
  static const auto codec = make_jpeg_codec();
  static const auto reference = jpeg::make_libjpeg_codec();
  const Bytes file{data, size};
  Box window{0, 0, 1, 1};
  try {
    const Size image = reference->open(file);
    if (image.pixels() > kMostPixels) return 0;
    std::mt19937 random(size);
    window = testing::random_window(image, random);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the errors are compared below
  }
  const testing::Outcome expected = testing::decode_window(*reference, file, window);
  if (!testing::decode_window(*codec, file, window).same_as(expected)) std::abort();
  return 0;
}
