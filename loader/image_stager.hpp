#pragma once

#include <functional>

#include "loader/workspace.hpp"

namespace loaderd {

// Leaves the last steps of making an image to a device.
class ImageStager {
 public:
  // Called once for an image. The memory is aligned to a cache line.
  using Allocate = std::function<uint8_t*(size_t bytes)>;

  virtual ~ImageStager() = default;
  // `workspace.decoder` has the image open. With `on_cpu`, it is decoded here whatever its kind.
  // Sets `workspace.decode_path` if it is.
  virtual void stage(const Recipe& recipe, const TensorFormat& format, bool on_cpu,
                     Workspace& workspace, const Allocate& allocate) = 0;
};

}  // namespace loaderd
