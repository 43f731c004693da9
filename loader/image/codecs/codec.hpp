#pragma once

#include "loader/base/bytes.hpp"
#include "loader/image/pixels/image.hpp"
#include "loader/sample/stage_times.hpp"

namespace loaderd {

// Reads one file format. One per worker, so that its buffers are reused. Both calls throw a data
// Error that gives the cause; the caller adds the file's name.
class Codec {
 public:
  virtual ~Codec() = default;
  // Reads only the header. `file` stays valid until the next call of `open`; nothing past its end
  // may be read.
  virtual Size open(Bytes file) = 0;
  // Gives `sink` the RGB pixels of `window`, which lies inside the image and is not empty. Whether
  // a file is refused does not depend on the window.
  virtual DecodePath decode(Box window, RowSink& sink) = 0;
  // Whether the open file is so plain and whole that no version of the format's usual library
  // would refuse it. It costs far less than decoding.
  virtual bool is_plain() { return false; }

  // Whether to fill in what a file lacks, as Pillow does with LOAD_TRUNCATED_IMAGES.
  bool load_truncated = false;
};

}  // namespace loaderd
