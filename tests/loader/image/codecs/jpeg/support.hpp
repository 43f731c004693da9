#pragma once

#include <random>
#include <string>
#include <vector>

#include "loader/image/codecs/codec.hpp"

namespace loaderd::testing {

// What a codec made of a file: the window's pixels, row by row and plane by plane, or an error.
struct Outcome {
  std::vector<uint8_t> pixels;
  std::string error;
  DecodePath path = DecodePath::other_format;

  bool same_as(const Outcome& other) const {
    return pixels == other.pixels && error == other.error;
  }
};

Outcome decode_window(Codec& codec, Bytes file, Box window);
Outcome decode_whole(Codec& codec, Bytes file);
std::vector<uint8_t> crop_pixels(const std::vector<uint8_t>& whole, Size size, Box window);

// One small change, such as a flipped bit, a cut or a stray marker.
void damage(std::vector<uint8_t>& file, std::mt19937& random);

// Often narrow, and often at an edge, since that is where upsampling has special cases.
Box random_window(Size size, std::mt19937& random);

}  // namespace loaderd::testing
