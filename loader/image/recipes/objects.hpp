#pragma once

#include <vector>

#include "loader/image/recipes/steps.hpp"

namespace loaderd {

struct Keypoint {
  Point place;
  float visibility = 0;  // 0 if it has no place, or has left the image
  bool is_labelled = false;
};

// Something in an image. Its places are in the pixels that the steps so far give.
struct ImageObject {
  size_t number = 0;  // among the image's own
  Point low;
  Point high;
  std::vector<Keypoint> keypoints;

  double width() const { return high.x - low.x; }
  double height() const { return high.y - low.y; }
};

// An image's boxes and keypoints, which move as torchvision moves them.
struct Objects {
  std::vector<ImageObject> all;
  // For each keypoint, the one that it is in a mirror. Empty if each stays itself.
  std::span<const uint32_t> mirrored;

  void follow(const PixelStep& step, Size before, Size after);
};

}  // namespace loaderd
