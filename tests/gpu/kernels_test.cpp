#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>

#include "gpu/self_check.hpp"
#include "gpu/stager.hpp"
#include "gpu/uploader.hpp"
#include "loader/base/error.hpp"
#include "loader/image/codecs/jpeg/kernels.hpp"
#include "loader/image/codecs/libjpeg_codec.hpp"
#include "loader/image/pixels/plain.hpp"
#include "tests/gpu/fake_path.hpp"
#include "tests/loader/image/codecs/jpeg/encoder.hpp"
#include "tests/loader/image/codecs/jpeg/support.hpp"
#include "tests/support/files.hpp"

// These run on the fake device, or on a GPU if LOADERD_CUDA_MODULE names the real module.
namespace loaderd::testing {
namespace {

enum class Fate { refused, on_cpu, declined, on_device };

struct Bench {
  static const char* module() {
    const char* chosen = std::getenv("LOADERD_CUDA_MODULE");
    return chosen != nullptr ? chosen : LOADERD_FAKE_MODULE;
  }
  static bool can_stage_jpegs() { return jpeg::current_kernels() != nullptr; }

  // One image to a buffer of its own size, so that a sanitizer sees any access past it.
  Fate run(const Recipe& recipe, const TensorFormat& format, std::vector<uint8_t>& result) {
    gpu::Parcel parcel{.notes = {0, sizeof(gpu::ImageNote)},
                       .pixel_count = static_cast<uint32_t>(recipe.size().pixels()),
                       .element_bytes = static_cast<uint32_t>(format.dtype().bytes())};
    work->decode_path.reset();
    stager->stage(recipe, format, /*on_cpu=*/false, *work, clock, [&](size_t bytes) {
      parcel.images = {{kCacheLineBytes, bytes}};
      parcel.memory = memory.reserve(kCacheLineBytes + bytes);
      return parcel.memory + kCacheLineBytes;
    });
    gpu::Uploader uploader(context);
    uploader.start(0, parcel);
    uploader.wait();
    if (uploader.is_declined(0)) return Fate::declined;
    result.resize(format.bytes(recipe.size()));
    uploader.deliver_images(nullptr)->read(result.data());
    return work->decode_path ? Fate::on_cpu : Fate::on_device;
  }

  // Compares a window's own pixels with libjpeg's for the whole picture.
  Fate check_window(Bytes file, bool whole = false) {
    const Outcome expected = decode_whole(*libjpeg, file);
    Fate fate = Fate::refused;
    try {
      const Size size = work->decoder.open(file, /*apply_exif=*/false);
      const Box window = whole ? Box::whole(size) : random_window(size, random);
      INFO(window.left, ",", window.top, " ", window.width, "x", window.height);
      Recipe recipe(size);
      recipe.crop(window);
      std::vector<uint8_t> planes;
      fate = run(recipe, {}, planes);
      // An error that came up only once a file was sent back could overtake an earlier sample's.
      REQUIRE(expected.error == "");
      if (fate == Fate::declined) return fate;
      std::vector<uint8_t> rows;
      for (int line = 0; line < window.height * kChannels; ++line) {
        const int y = line % kChannels * window.height + line / kChannels;
        std::copy_n(&planes[size_t{1} * y * window.width], window.width, std::back_inserter(rows));
      }
      REQUIRE((rows == crop_pixels(expected.pixels, size, window)));
    } catch (const Error& error) {
      REQUIRE(error.kind() == ErrorKind::data);
      REQUIRE(expected.error != "");
    }
    return fate;
  }

  int between(int low, int high) { return low + static_cast<int>(random() % (high - low + 1)); }

  gpu::Context context{module(), 0};
  std::unique_ptr<ImageStager> stager = gpu::make_stager(/*device_decode=*/true);
  std::unique_ptr<ImageWork> work = std::make_unique<ImageWork>();
  StageClock clock;
  std::unique_ptr<Codec> libjpeg = jpeg::make_libjpeg_codec();
  Scratch<uint8_t> memory;
  std::mt19937 random{5};  // NOLINT(bugprone-random-generator-seed)
};

#define KERNEL_TEST(name) \
  TEST_CASE_FIXTURE(Bench, "gpu: " name* doctest::skip(!Bench::can_stage_jpegs()))

KERNEL_TEST("the check at start-up passes") { CHECK_NOTHROW(gpu::check_device_decode(context)); }

KERNEL_TEST("the kernels give libjpeg's bytes for real files") {
  for (const char* folder : {"imagenet", "formats"}) {
    size_t plain = 0;
    size_t on_device = 0;
    for (const std::string& path : shared_files(folder)) {
      const std::vector<uint8_t> file = read_file(path);
      if (!text_of(file).starts_with("\xFF\xD8")) continue;
      CAPTURE(path);
      on_device += check_window(file, /*whole=*/plain % 4 == 0) == Fate::on_device;
      plain += jpeg::parse_header(file).has_value();
    }
    CHECK(on_device >= plain * 9 / 10);  // a few are damaged
  }
}

KERNEL_TEST("the kernels take every sound baseline file, with libjpeg's bytes") {
  for (int trial = 0; trial < 800; ++trial) {
    CAPTURE(trial);
    const int longest_side = trial % 50 == 0 ? 900 : trial % 3 == 0 ? 200 : trial % 3 * 20;
    const std::vector<uint8_t> file = encode_jpeg(random_encoding(longest_side, random), random);
    CHECK(check_window(file, /*whole=*/trial % 4 == 0) ==
          (jpeg::parse_header(file) ? Fate::on_device : Fate::on_cpu));
  }
}

KERNEL_TEST("a damaged file has libjpeg's pixels, or is left to the CPU") {
  constexpr int kTrials = 1500;
  std::array<int, 4> fates{};
  for (int trial = 0; trial < kTrials; ++trial) {
    CAPTURE(trial);
    std::vector<uint8_t> file = encode_jpeg(random_encoding(120, random), random);
    damage(file, random);
    const auto header = jpeg::parse_header(file);
    if (!header || header->frame.size.pixels() > 1'000'000) continue;
    ++fates[static_cast<int>(check_window(file, /*whole=*/trial % 2 == 0))];
  }
  for (const Fate fate : {Fate::refused, Fate::declined, Fate::on_device}) {
    CHECK(fates[static_cast<int>(fate)] > kTrials / 50);
  }
}

KERNEL_TEST("coefficients past the range of pictures are left to the CPU") {
  std::vector<uint8_t> file =
      encode_jpeg({{64, 64}, Sampling::grey, Content::extremes, Tables::standard, 100}, random);
  const size_t quantizers = text_of(file).find("\xFF\xDB") + 5;
  for (int quantizer = 1; quantizer < 256; quantizer += 1 + quantizer / 8) {
    std::fill_n(&file[quantizers], jpeg::kBlockSize, quantizer);
    const Fate fate = check_window(file, /*whole=*/true);
    if (quantizer > 16) CHECK(fate == Fate::declined);
  }
}

KERNEL_TEST("a large flat picture, in which blind decoders may never fall into step, is right") {
  for (const Sampling sampling : {Sampling::grey, Sampling::half_both}) {
    const Encoding encoding{{2400, 1600}, sampling, Content::flat};
    CHECK(check_window(encode_jpeg(encoding, random)) == Fate::on_device);
  }
}

KERNEL_TEST("crops, resizes and flips give the plain path's bytes in every format") {
  constexpr Normalization kImageNet{{0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}};
  std::vector<TensorFormat> formats(1);
  for (const DType dtype : {kFloat32, kFloat16, kBfloat16}) {
    formats.emplace_back(kImageNet, dtype, /*channels_last=*/false);
    formats.emplace_back(kImageNet, dtype, /*channels_last=*/true);
  }
  constexpr int kTrials = 630;
  int on_device = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    CAPTURE(trial);
    const std::vector<uint8_t> file = encode_jpeg(random_encoding(150, random), random);
    Recipe recipe(work->decoder.open(file, /*apply_exif=*/false));
    if (between(0, 1) == 0) recipe.crop(random_window(recipe.size(), random));
    recipe.resize({between(1, 1 << between(1, 7)), between(1, 1 << between(1, 7))},
                  static_cast<Filter>(trial % 3));
    recipe.flip(between(0, 1) == 0, between(0, 1) == 0);
    if (between(0, 1) == 0) recipe.crop(random_window(recipe.size(), random));
    const TensorFormat& format = formats[trial % formats.size()];
    std::vector<uint8_t> actual;
    on_device += run(recipe, format, actual) == Fate::on_device;
    std::vector<uint8_t> expected(format.bytes(recipe.size()));
    work->executor.run_plainly(recipe, work->decoder, format, expected.data());
    REQUIRE((actual == expected));
  }
  CHECK(on_device > kTrials * 8 / 10);
}

}  // namespace
}  // namespace loaderd::testing
