// Any bytes are read, as a photo and as a mask, or refused as bad data.

#include <cstdlib>

#include "loader/base/error.hpp"
#include "loader/image/codecs/decoder.hpp"
#include "loader/image/codecs/mask_decoder.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace loaderd;
  constexpr int64_t kMostPixels = 1 << 16;
  static Decoder decoder;
  const Bytes file{data, size};
  try {
    const Size whole = decoder.open(file, /*apply_exif=*/true);
    if (whole.pixels() > kMostPixels) return 0;
    Image image;
    image.reset(whole);
    decoder.decode(Box::whole(whole), image);
    Mask mask;
    decode_mask(file, mask);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::data) std::abort();
  }
  return 0;
}
