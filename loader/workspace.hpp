#pragma once

#include <optional>

#include "loader/clouds/cloud.hpp"
#include "loader/codecs/decoder.hpp"
#include "loader/ops/executor.hpp"
#include "loader/pixels/mask.hpp"
#include "loader/stage_times.hpp"

namespace loaderd {

// What one worker reuses from sample to sample. Nothing in it may change a sample's bytes.
struct Workspace {
  Scratch<uint8_t> file;
  Decoder decoder;
  Executor executor;
  Mask mask;
  clouds::Cloud cloud;
  StageClock clock;
  std::optional<DecodePath> decode_path;  // of the last sample, if it was an image
};

}  // namespace loaderd
