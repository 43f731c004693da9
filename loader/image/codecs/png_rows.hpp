#pragma once

#include <vector>

#include "loader/base/bytes.hpp"

struct libdeflate_decompressor;

namespace loaderd {

// The fast way to the rows of a PNG file that is not interlaced: libdeflate takes the whole stream
// at once, which zlib's streaming interface cannot match. It passes no verdict on a file.
class PngRows {
 public:
  struct Layout {
    size_t row_bytes;
    size_t rows;
    int pixel_bytes;  // at least 1
  };

  // The first row, with `row_bytes + 1` to the next. Null if anything is unusual or damaged.
  const uint8_t* read(Bytes file, const Layout& layout);

 private:
  bool inflate(Bytes file, std::span<uint8_t> result);

  struct Free {
    void operator()(libdeflate_decompressor* inflater) const;
  };
  std::unique_ptr<libdeflate_decompressor, Free> inflater_;
  std::vector<uint8_t> stream_;
  Scratch<uint8_t> rows_;
};

}  // namespace loaderd
