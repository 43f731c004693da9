#pragma once

#include <random>
#include <vector>

#include "loader/image/pixels/geometry.hpp"

namespace loaderd::testing {

enum class Sampling { grey, full, half_width, half_both };
enum class Content { flat, smooth, noise, extremes, patches };
enum class Tables {
  standard,
  optimized,
  shuffled,  // the standard lengths, given to other symbols, so that long codes are common
  shared,    // chroma uses the tables of luma
};

struct Encoding {
  Size size;
  Sampling sampling = Sampling::half_both;
  Content content = Content::patches;
  Tables tables = Tables::standard;
  int quality = 75;
  int restart_interval = 0;
};

Encoding random_encoding(int longest_side, std::mt19937& random);
// A baseline file, written by libjpeg.
std::vector<uint8_t> encode_jpeg(const Encoding& encoding, std::mt19937& random);

}  // namespace loaderd::testing
