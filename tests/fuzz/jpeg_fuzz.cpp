// Any bytes give the same pixels, or the same error, with the lanes as with libjpeg alone.

#include <hwy/targets.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "loader/base/error.hpp"
#include "loader/image/codecs/jpeg/kernels.hpp"
#include "loader/image/codecs/jpeg_codec.hpp"
#include "loader/image/codecs/libjpeg_codec.hpp"
#include "tests/loader/image/codecs/jpeg/encoder.hpp"
#include "tests/loader/image/codecs/jpeg/support.hpp"

namespace {

// A lower bit is a more capable target.
void use_target(int64_t target) { hwy::DisableTargets(target - 1); }

// Those with a lane decoder, and the best one in any case.
std::vector<int64_t> targets_with_lanes() {
  std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  std::erase_if(targets, [best = targets.front()](int64_t target) {
    use_target(target);
    return target != best && loaderd::jpeg::current_kernels() == nullptr;
  });
  return targets;
}

}  // namespace

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

// Now and then starts afresh from a sound file, so that a run needs no corpus.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  using namespace loaderd::testing;
  constexpr size_t kSmallestFile = 100;
  if (size >= kSmallestFile && seed % 32 != 0) return LLVMFuzzerMutate(data, size, max_size);
  std::mt19937 random(seed);
  const std::vector<uint8_t> file = encode_jpeg(random_encoding(160, random), random);
  return std::copy_n(file.begin(), std::min(file.size(), max_size), data) - data;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace loaderd;
  constexpr int64_t kMostPixels = 1 << 17;
  static const auto codec = make_jpeg_codec();
  static const auto reference = jpeg::make_libjpeg_codec();
  const Bytes file{data, size};
  std::mt19937 random(std::accumulate(file.begin(), file.end(), 0U));
  static const std::vector<int64_t> targets = targets_with_lanes();
  use_target(targets[random() % targets.size()]);

  Box window{0, 0, 1, 1};
  try {
    const Size image = reference->open(file);
    if (image.pixels() > kMostPixels) return 0;
    window = random() % 2 == 0 ? Box::whole(image) : testing::random_window(image, random);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the errors are compared below
  }
  const testing::Outcome expected = testing::decode_window(*reference, file, window);
  if (!testing::decode_window(*codec, file, window).same_as(expected)) std::abort();
  return 0;
}
