#include "photos.hpp"

// clang-format off
#include <cstdio>
#include <jpeglib.h>
// clang-format on

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <random>
#include <vector>

#include "terminal.hpp"

namespace loaderd::cli {
namespace {

constexpr uint32_t kClasses = 8;

// The standard fixes this engine's output, and all else here is integer arithmetic.
using Random = std::minstd_rand;

struct Format {
  int width;
  int height;
  int quality;
  int luma_across;  // samples for each of chroma
  int luma_down;
};

// ImageNet's usual sizes and qualities, and its 76% of 4:4:4 and 20% of 4:2:0.
Format choose_format(uint32_t number) {
  constexpr std::array<std::pair<int, int>, 11> kSizes{{{500, 375},
                                                        {500, 333},
                                                        {375, 500},
                                                        {500, 375},
                                                        {333, 500},
                                                        {500, 375},
                                                        {400, 300},
                                                        {500, 334},
                                                        {640, 480},
                                                        {500, 375},
                                                        {300, 225}}};
  const auto [width, height] = kSizes[number % kSizes.size()];
  if (number % 5 == 2) return {width, height, 85, 2, 2};
  return {width, height, 96, number % 25 == 0 ? 2 : 1, 1};
}

// One octave of value noise: random heights on a square grid, joined by straight slopes.
class Octave {
 public:
  Octave(const Format& format, int cell_bits, int amplitude, Random& random)
      : bits_(cell_bits),
        columns_((format.width >> bits_) + 2),
        heights_(columns_ * ((format.height >> bits_) + 2)) {
    for (int& height : heights_) {
      height = (static_cast<int>(random() >> 23) - 128) * amplitude / 128;
    }
  }

  void add_row(int y, std::vector<int>& row) const {
    const int cell = 1 << bits_;
    const int down = y % cell;
    const int* above = &heights_[(y >> bits_) * columns_];
    const auto at = [&](size_t x) { return above[x] * (cell - down) + above[x + columns_] * down; };
    for (size_t x = 0; x < row.size(); ++x) {
      const int across = static_cast<int>(x) & (cell - 1);
      row[x] += (at(x >> bits_) * (cell - across) + at((x >> bits_) + 1) * across) >> (2 * bits_);
    }
  }

 private:
  int bits_;
  size_t columns_;
  std::vector<int> heights_;
};

// Coloured shapes with hard edges, under a grain that is strong in some regions and faint in
// others.
class Scene {
 public:
  Scene(const Format& format, Random& random) : width_(format.width) {
    const int grain = 12 + static_cast<int>(random() % 36);
    const auto add = [&](Layer layer, int cell_bits, int amplitude) {
      octaves_[layer].emplace_back(format, cell_bits, amplitude, random);
    };
    add(kShapes, 7, 80);
    add(kShapes, 4, 12);
    add(kRoughness, 6, 64);
    add(kGrain, 2, grain);
    add(kGrain, 0, grain / 2);
    for (const Layer chroma : {kBlue, kRed}) {
      add(chroma, 7, 36);
      add(chroma, 1, grain / 7);
    }
  }

  // As YCbCr.
  std::vector<JSAMPLE> row(int y) const {
    std::array<std::vector<int>, kLayers> layers;
    for (size_t layer = 0; layer < kLayers; ++layer) {
      layers[layer].resize(width_);
      for (const Octave& octave : octaves_[layer]) octave.add_row(y, layers[layer]);
    }
    std::vector<JSAMPLE> pixels(3 * width_);
    for (size_t x = 0; x < width_; ++x) {
      const int shape = layers[kShapes][x];
      const int edge = shape > 0 ? 1 : -1;
      const int grain = layers[kGrain][x] * std::max(4, layers[kRoughness][x] + 32) / 48;
      pixels[3 * x] = std::clamp(120 + shape + 20 * edge + grain, 0, 255);
      pixels[3 * x + 1] = 124 + layers[kBlue][x] + 6 * edge;
      pixels[3 * x + 2] = 132 + layers[kRed][x];
    }
    return pixels;
  }

 private:
  enum Layer : size_t { kShapes, kRoughness, kGrain, kBlue, kRed, kLayers };

  size_t width_;
  std::array<std::vector<Octave>, kLayers> octaves_;
};

// libjpeg's own handler ends the process with a message if the disk is full.
void write_jpeg(const std::filesystem::path& path, const Format& format, const Scene& scene) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "wb"), std::fclose);
  if (!file) fail("cannot write {}: {}", path.string(), std::strerror(errno));
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{.err = jpeg_std_error(&errors)};
  jpeg_create_compress(&jpeg);
  jpeg_stdio_dest(&jpeg, file.get());
  jpeg.image_width = format.width;
  jpeg.image_height = format.height;
  jpeg.input_components = 3;
  jpeg.in_color_space = JCS_YCbCr;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, format.quality, TRUE);
  jpeg.comp_info[0].h_samp_factor = format.luma_across;
  jpeg.comp_info[0].v_samp_factor = format.luma_down;
  jpeg_start_compress(&jpeg, TRUE);
  for (int y = 0; y < format.height; ++y) {
    std::vector<JSAMPLE> pixels = scene.row(y);
    JSAMPROW row = pixels.data();
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
}

}  // namespace

void write_photos(const std::filesystem::path& root, uint32_t count) {
  ProgressBar bar("generating");
  Random random;  // NOLINT(bugprone-random-generator-seed): the photos must not vary
  for (uint32_t number = 0; number < count; ++number) {
    const std::filesystem::path folder = root / formatted("class{}", number % kClasses);
    std::filesystem::create_directory(folder);
    const Format format = choose_format(number);
    write_jpeg(folder / formatted("{:04}.jpg", number), format, Scene(format, random));
    bar.show(static_cast<double>(number + 1) / count);
  }
}

}  // namespace loaderd::cli
