#include "loader/image/codecs/decoder.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "loader/base/error.hpp"
#include "loader/image/codecs/mask_decoder.hpp"
#include "rng/stream.hpp"
#include "tests/support/files.hpp"
#include "tests/support/simd.hpp"

// Pillow is the oracle for pixels, in test_formats.py. These tests are for the sanitisers.
namespace loaderd {
namespace {

using namespace std::string_literals;
using File = std::vector<uint8_t>;

std::string little_endian(std::initializer_list<uint32_t> numbers, int bytes_each) {
  std::string bytes;
  for (const uint32_t number : numbers) {
    for (int byte = 0; byte < bytes_each; ++byte) bytes += static_cast<char>(number >> 8 * byte);
  }
  return bytes;
}

std::string noise(size_t count) {
  rng::Stream random({}, count);
  std::string bytes(count, 0);
  for (char& byte : bytes) byte = static_cast<char>(random.bits());
  return bytes;
}

// 5x3 pixels. `table` is a palette or three colour masks.
std::string bmp(uint32_t depth, uint32_t compression, const std::string& table,
                const std::string& pixels) {
  const auto table_bytes = static_cast<uint32_t>(table.size());
  return "BM" + little_endian({0, 0, 54 + table_bytes, 40, 5, 3}, 4) +
         little_endian({1, depth}, 2) +
         little_endian({compression, 0, 0, 0, table_bytes / 4, 0}, 4) + table + pixels;
}

// One uncompressed strip of RGB pixels.
std::string tiff(Size size, uint32_t orientation) {
  const auto width = static_cast<uint32_t>(size.width);
  const auto height = static_cast<uint32_t>(size.height);
  const uint32_t bytes = 3 * width * height;
  const std::pair<uint32_t, uint32_t> tags[] = {{256, width}, {257, height}, {258, 8},
                                                {262, 2},     {273, 8},      {274, orientation},
                                                {277, 3},     {279, bytes}};
  std::string file = "II*\0"s + little_endian({8 + bytes}, 4) + noise(bytes);
  file += little_endian({std::size(tags)}, 2);
  for (const auto& [tag, value] : tags) {
    file += little_endian({tag, 3}, 2) + little_endian({1, value}, 4);
  }
  return file + little_endian({0}, 4);
}

std::vector<File> sound_files() {
  const std::string made[] = {
      bmp(24, 0, "", noise(48)),
      bmp(32, 0, "", noise(60)),
      bmp(16, 3, little_endian({0xF800, 0x7E0, 0x1F}, 4), noise(36)),
      bmp(8, 0, noise(1024), noise(24)),
      bmp(1, 0, noise(8), noise(12)),
      bmp(8, 1, noise(16), "\5\1\0\0\0\3\1\2\3\0\0\2\1\1\1\2\0\1"s),
      bmp(4, 2, noise(16), "\5\x12\0\0\0\3\x12\x30\0\0\5\x21\0\1"s),
      "P1 3 2 101\n0 1 0",
      "P2 # note\n2 2 1000 0 10 999 1000",
      "P3 1 2 255 1 2 3 4 5 6",
      "P4 9 2\n" + noise(4),
      "P5 3 2 65535\n" + noise(12),
      "P6 70 2 255\n" + noise(420),
      "Pf 2 2 -1.0\n" + noise(16),
      tiff({6, 4}, 6),
  };
  std::vector<File> files;
  for (const std::string& bytes : made) files.emplace_back(bytes.begin(), bytes.end());
  for (const std::string& path : testing::shared_files("formats/png")) {
    if (path.ends_with("exif2c08.png") || path.ends_with("s33i3p04.png")) {
      files.push_back(testing::read_file(path));
    }
  }
  return files;
}

void damage(File& file, rng::Stream& random) {
  constexpr size_t kHeaderBytes = 64;
  if (random.chance(0.2)) file.resize(1 + random.below(file.size()));
  for (uint64_t count = random.below(4); count > 0; --count) {
    const size_t range = random.chance(0.5) ? file.size() : std::min(file.size(), kHeaderBytes);
    file[random.below(range)] = random.chance(0.5) ? random.bits() : random.below(5);
  }
  file.shrink_to_fit();
}

// False if the file is refused, or so large that reading it would only take time.
bool read_as_photo_and_mask(Bytes file, Decoder& decoder) {
  constexpr int kMostPixels = 1 << 16;
  try {
    const Size size = decoder.open(file, /*apply_exif=*/true);
    if (size.pixels() > kMostPixels) return false;
    Image image;
    image.reset(size);
    decoder.decode(Box::whole(size), image);
  } catch (const Error& error) {
    CHECK(error.kind() == ErrorKind::data);
    return false;
  }
  try {
    Mask mask;
    decode_mask(file, mask);
  } catch (const Error& error) {
    CHECK(error.kind() == ErrorKind::data);
  }
  return true;
}

TEST_CASE("a damaged image is read or refused as bad data") {
  constexpr int kTrials = 1000;
  Decoder decoder;
  for (const File& sound : sound_files()) {
    REQUIRE(read_as_photo_and_mask(sound, decoder));
    rng::Stream random({}, sound.size());
    int refused = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      File file = sound;
      damage(file, random);
      refused += !read_as_photo_and_mask(file, decoder);
    }
    CHECK(refused > 0);
    CHECK(refused < kTrials);
  }
}

TEST_CASE("a window of a turned image holds the stored pixels on every target") {
  const Size stored{70, 83};
  const Box window{2, 1, 67, 66};
  Decoder decoder;
  Image image;
  testing::for_each_simd_target([&] {
    for (uint32_t tag = 1; tag <= 8; ++tag) {
      const std::string file = tiff(stored, tag);
      decoder.open(bytes_of(file), /*apply_exif=*/false);
      image.reset(window.size());
      decoder.decode(window, image);
      int wrong = 0;
      for (int y = 0; y < window.height; ++y) {
        for (int x = 0; x < window.width; ++x) {
          const Box at = Orientation::from_tag(tag).stored_box(
              {window.left + x, window.top + y, 1, 1}, stored);
          wrong +=
              image.row(2, y)[x] != bytes_of(file)[8 + 3 * (at.top * stored.width + at.left) + 2];
        }
      }
      CHECK(wrong == 0);
    }
  });
}

}  // namespace
}  // namespace loaderd
