#pragma once

#include <functional>

#include "loader/image/image_work.hpp"

namespace loaderd {

// Leaves the last steps of making an image to a device.
class ImageStager {
 public:
  // Called once for an image. The memory is aligned to a cache line.
  using Allocate = std::function<uint8_t*(size_t bytes)>;

  virtual ~ImageStager() = default;
  // `work.decoder` has the image open. With `on_cpu`, it is decoded here whatever its kind.
  // Sets `work.decode_path` if it is.
  virtual void stage(const Recipe& recipe, const TensorFormat& format, bool on_cpu, ImageWork& work,
                     StageClock& clock, const Allocate& allocate) = 0;
};

}  // namespace loaderd
