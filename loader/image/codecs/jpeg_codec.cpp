#include "loader/image/codecs/jpeg_codec.hpp"

#include <strings.h>

#include <cstdlib>

#include "loader/base/error.hpp"
#include "loader/image/codecs/jpeg/block_assembler.hpp"
#include "loader/image/codecs/libjpeg_codec.hpp"

namespace loaderd::jpeg {
namespace {

class LaneCodec final : public Codec {
 public:
  Size open(Bytes file) override {
    file_ = file;
    libjpeg_->load_truncated = load_truncated;
    kernels_ = current_kernels();
    header_ = kernels_ != nullptr ? parse_header(file) : std::nullopt;
    return header_ ? header_->frame.size : libjpeg_->open(file);
  }

  DecodePath decode(Box window, RowSink& sink) override {
    if (header_) {
      window = decode_in_lanes(window, sink);
      if (window.height == 0) return DecodePath::jpeg_lanes;
      libjpeg_->open(file_);
    }
    return libjpeg_->decode(window, sink);
  }

  bool is_plain() override { return header_ && reader_.open(*kernels_, *header_, file_); }

 private:
  // Returns the rows that are left. Those before them came from sound blocks only.
  Box decode_in_lanes(Box window, RowSink& sink) {
    if (!reader_.open(*kernels_, *header_, file_)) return window;
    bands_.begin(*kernels_, header_->frame, window, sink);
    assembler_.begin(*kernels_, *header_, bands_);
    reader_.read(assembler_.blocks_needed(), assembler_);
    return bands_.rest();
  }

  BlockAssembler assembler_;
  TokenReader reader_;
  Bands bands_;
  std::unique_ptr<Codec> libjpeg_ = make_libjpeg_codec();
  Bytes file_;
  const Kernels* kernels_ = nullptr;
  std::optional<Header> header_;
};

}  // namespace
}  // namespace loaderd::jpeg

namespace loaderd {

std::unique_ptr<Codec> make_jpeg_codec() {
  const char* choice = std::getenv("LOADERD_JPEG");
  if (choice == nullptr || *choice == 0 || strcasecmp(choice, "auto") == 0) {
    return std::make_unique<jpeg::LaneCodec>();
  }
  if (strcasecmp(choice, "libjpeg") == 0) return jpeg::make_libjpeg_codec();
  fail(ErrorKind::argument, "LOADERD_JPEG is '{}', but it must be 'auto' or 'libjpeg'", choice);
}

}  // namespace loaderd
