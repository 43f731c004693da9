#pragma once

#include <functional>
#include <optional>

#include "loader/image/codecs/decoder.hpp"
#include "loader/image/pixels/mask.hpp"
#include "loader/image/recipes/executor.hpp"

namespace loaderd {

// What images keep in a Workspace.
struct ImageWork {
  Decoder decoder;
  Executor executor;
  Mask mask;
  Image decoded;                          // for all of its views
  std::optional<DecodePath> decode_path;  // of the last image
  // If set, it adds steps that come before the ops'.
  std::function<void(Recipe&)> begin_recipe;
  // If set, it takes the image that `decoder` has open in place of the sample's writer, and leaves
  // the last steps to a device.
  std::function<void(size_t field, const Recipe&, const TensorFormat&)> stage;
};

}  // namespace loaderd
