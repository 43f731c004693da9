#pragma once

#include <functional>
#include <optional>

#include "loader/clouds/cloud.hpp"
#include "loader/codecs/decoder.hpp"
#include "loader/ops/executor.hpp"
#include "loader/pixels/mask.hpp"
#include "loader/sources/open_files.hpp"
#include "loader/stage_times.hpp"

namespace loaderd {

// What one worker reuses from sample to sample. Nothing in it may change a sample's bytes.
struct Workspace {
  OpenFiles files;
  Scratch<uint8_t> file;
  Scratch<uint8_t> annotation_buffer;
  Bytes annotation;  // the text or label array that was read with `file`
  Decoder decoder;
  Executor executor;
  Mask mask;
  clouds::Cloud cloud;
  StageClock clock;
  std::optional<DecodePath> decode_path;  // of the last sample, if it was an image
  // If set, it takes the image in place of the writer, and leaves the last steps to a device.
  std::function<void(const Recipe&, const TensorFormat&)> stage_image;

  // Makes the image that `decoder` has open into the sample's `field`th field.
  void write_image(const Recipe& recipe, const TensorFormat& format, size_t field,
                   SampleWriter& writer) {
    if (stage_image) return stage_image(recipe, format);
    void* tensor = writer.place(field, format.shape(recipe.size()));
    decode_path = executor.run(recipe, decoder, format, tensor, clock);
  }
};

}  // namespace loaderd
