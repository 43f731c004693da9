#include "loader/image/pixels/plain.hpp"

#include <doctest/doctest.h>

#include <vector>

// The expected values are from Pillow 13.1 and torch.
namespace loaderd {
namespace {

using Pixels = std::vector<uint8_t>;

Pixels first_resized_pixels(const Pixels& grey, Size from, Size to, Filter filter, size_t count) {
  Image result;
  plain::resize({{grey.data(), grey.data(), grey.data()}, from.width, from}, to, filter, result);
  Pixels pixels(TensorFormat().bytes(to));
  plain::store(result.rows(), TensorFormat(), pixels.data());
  pixels.resize(count);
  return pixels;
}

void check_line(Filter filter, const Pixels& expected) {
  const Pixels line{0, 255, 10, 200, 30, 255, 0};
  const int length = static_cast<int>(expected.size());
  CHECK((first_resized_pixels(line, {7, 1}, {length, 1}, filter, length) == expected));
  CHECK((first_resized_pixels(line, {1, 7}, {1, length}, filter, length) == expected));
}

}  // namespace

TEST_CASE("each filter shrinks and enlarges as Pillow's does") {
  check_line(Filter::nearest, {255, 200, 255});
  check_line(Filter::nearest, {0, 255, 255, 10, 200, 200, 30, 255, 255, 0});
  check_line(Filter::bilinear, {111, 122, 116});
  check_line(Filter::bilinear, {0, 140, 194, 22, 134, 141, 41, 199, 140, 0});
  check_line(Filter::bicubic, {112, 118, 117});
  check_line(Filter::bicubic, {0, 152, 219, 13, 143, 151, 33, 223, 150, 0});
}

TEST_CASE("a picture that mostly loses rows is resized vertically first, as in Pillow") {
  Pixels tall(2 * 201);
  for (size_t index = 0; index < tall.size(); ++index) tall[index] = index * index * 7 % 251;
  // The other order gives 96 for 95 and 128 for 129.
  const Pixels expected{9, 17, 24, 70, 95, 120, 50, 81, 111, 181, 129, 76};
  CHECK((first_resized_pixels(tall, {2, 201}, {3, 150}, Filter::bilinear, 12) == expected));
}

TEST_CASE("normalized values have torch's bits in each float type") {
  const Normalization normalization{{0, 0.485F, 0}, {1, 0.229F, 1}};
  CHECK(TensorFormat(normalization, kFloat32, false).table(1)[100] == 0xBECF9456);
  CHECK(TensorFormat(normalization, kFloat16, false).table(1)[100] == 0xB67D);
  CHECK(TensorFormat(normalization, kBfloat16, false).table(1)[100] == 0xBED0);
}

}  // namespace loaderd
