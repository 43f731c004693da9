#pragma once

#include "loader/image/pixels/line.hpp"
#include "loader/image/pixels/tensor_format.hpp"

namespace loaderd {

// Encodes lines of pixels and puts them in their final place.
class TensorWriter {
 public:
  struct Target {
    const TensorFormat* format = nullptr;
    uint8_t* data = nullptr;
    ptrdiff_t row_stride = 0;
    ptrdiff_t channel_stride = 0;  // unused with channels last
    size_t width = 0;
    int channels = kChannels;
    uint8_t* interleaved = nullptr;  // working memory for one line
  };
  using Kernel = void (*)(const Target&, const Line&, int y);

  void begin(const TensorFormat& format, Size size, void* tensor);
  void begin(Size size, Image& result);
  void write(const Line& line, int y) const { kernel_(target_, line, y); }
  // Makes what was written visible to other processors.
  static void finish();

 private:
  Target target_;
  Kernel kernel_ = nullptr;
  Scratch<uint8_t> interleaved_;
};

// Copies into a batch, around the cache. `TensorWriter::finish` must follow.
void stream_bytes(Bytes from, uint8_t* to);

}  // namespace loaderd
