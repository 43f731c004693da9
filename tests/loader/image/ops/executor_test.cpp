#include "loader/image/recipes/executor.hpp"

#include <doctest/doctest.h>

#include "loader/base/formatted.hpp"
#include "loader/image/pipeline.hpp"
#include "loader/image/recipes/mask_writer.hpp"
#include "tests/support/simd.hpp"

// torchvision is the oracle for pixels, in test_pixels.py. These tests are for the sanitisers.
namespace loaderd {
namespace {

std::string noise_file(Size size, rng::Stream& random) {
  std::string file = formatted("P6 {} {} 255\n", size.width, size.height);
  for (int64_t byte = 0; byte < size.pixels() * kChannels; ++byte)
    file += static_cast<char>(random.bits());
  return file;
}

Size random_size(rng::Stream& random) {
  const auto side = [&] {
    return 1 + static_cast<int>(random.below(random.chance(0.3) ? 3 : 300));
  };
  return {side(), side()};
}

Pipeline mixed_pipeline(int variant) {
  constexpr std::array kFilters{"nearest", "bilinear", "bicubic"};
  constexpr std::array kTypes{"float32", "float16", "bfloat16"};
  const std::string json = formatted(
      R"([{{"op": "RandomApply", "transforms": {{"op": "Pad", "padding": [5, 0, 0, 9], "padding_mode": "reflect"}}}},
          {{"op": "RandomApply", "transforms": {{"op": "RandomCrop", "size": [20, 70], "padding": 35, "fill": 7}}}},
          {{"op": "RandomHorizontalFlip"}},
          {{"op": "RandAugment", "magnitude": 25, "interpolation": "{0}"}},
          {{"op": "RandomApply", "transforms": {{"op": "RandomResizedCrop", "size": [7, 65], "interpolation": "{0}"}}}},
          {{"op": "ColorJitter", "contrast": 0.5, "hue": 0.5}},
          {{"op": "Normalize", "mean": 0.5, "std": 0.2, "dtype": "{1}", "channels_last": {2}}},
          {{"op": "RandomErasing", "value": "random"}}])",
      kFilters[variant % 3], kTypes[variant / 3 % 3], variant % 2 == 0);
  return Pipeline(Value::parse(json, "transform"));
}

TEST_CASE("every op gives the plain executor's bytes, for any size and on every target") {
  for (uint64_t trial = 0; trial < 120; ++trial) {
    CAPTURE(trial);
    rng::Stream random({}, trial);
    const std::string file = noise_file(random_size(random), random);
    const Pipeline pipeline = mixed_pipeline(static_cast<int>(trial));
    const TensorFormat& format = pipeline.format();
    Decoder decoder;
    const Recipe recipe = pipeline.draw({.index = trial}, decoder.open(bytes_of(file), false));
    std::vector<uint8_t> expected(format.bytes(recipe.size()));
    Executor().run_plainly(recipe, decoder, format, expected.data());
    testing::for_each_simd_target([&] {
      std::vector<uint8_t> found(expected.size());
      StageClock clock;
      Executor().run(recipe, decoder, format, found.data(), clock);
      CHECK(found == expected);
    });
  }
}

TEST_CASE("a mask goes where the pixels of a nearest-sampled image go") {
  const Pipeline pipeline(Value::parse(
                              R"([{"op": "RandomVerticalFlip"},
          {"op": "RandomResizedCrop", "size": [31, 20], "interpolation": "nearest"},
          {"op": "RandomCrop", "size": 26, "pad_if_needed": true, "fill": 255},
          {"op": "Pad", "padding": 30, "padding_mode": "symmetric"}])",
                              "transform"),
                          {Subject::image_and_mask});
  for (uint64_t trial = 0; trial < 50; ++trial) {
    rng::Stream random({}, trial);
    const Size size = random_size(random);
    const std::string file = noise_file(size, random);
    const Bytes pixels = bytes_of(file).last(size.pixels() * kChannels);
    Mask mask;
    mask.reset(size);
    for (int64_t pixel = 0; pixel < size.pixels(); ++pixel)
      mask.row(0)[pixel] = pixels[pixel * kChannels];

    Decoder decoder;
    const Recipe recipe = pipeline.draw({.index = trial}, decoder.open(bytes_of(file), false));
    std::vector<uint8_t> image(pipeline.format().bytes(recipe.size()));
    Executor().run_plainly(recipe, decoder, pipeline.format(), image.data());
    std::vector<int64_t> classes(recipe.size().pixels());
    write_mask(mask, recipe, {.padding = 255}, classes.data());
    CHECK(std::equal(classes.begin(), classes.end(), image.begin()));
  }
}

}  // namespace
}  // namespace loaderd
