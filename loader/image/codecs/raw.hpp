#pragma once

#include "loader/image/codecs/codec.hpp"
#include "loader/sample/part.hpp"

namespace loaderd {

// Pixels that are bytes already: grey or RGB, with or without an alpha channel, which is dropped.
class RawCodec final : public Codec {
 public:
  // Before `open`. Throws an argument Error if the part's bytes are not such pixels.
  void describe(const Part& part);
  Size open(Bytes pixels) override;
  DecodePath decode(Box window, RowSink& sink) override;

 private:
  Bytes pixels_;
  Size size_;
  int channels_ = 0;
  bool channels_last_ = true;
  Image band_;
};

}  // namespace loaderd
