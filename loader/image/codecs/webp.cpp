#include <webp/decode.h>
#include <webp/demux.h>

#include "loader/base/error.hpp"
#include "loader/image/codecs/raster_codecs.hpp"

namespace loaderd {
namespace {

constexpr int kRgbaSamples = 4;

void check(bool succeeded) {
  if (!succeeded) fail(ErrorKind::data, "the WebP file is damaged");
}

class WebpCodec final : public RasterCodec {
 public:
  Size open(Bytes file) override {
    constexpr size_t kRiffHeaderBytes = 8;
    if (load<uint32_t>(&file[4], std::endian::little) > file.size() - kRiffHeaderBytes) {
      fail(ErrorKind::data, "the WebP file is truncated");
    }
    file_ = {file.data(), file.size()};
    animation_.reset();
    check(WebPGetFeatures(file_.bytes, file_.size, &features_) == VP8_STATUS_OK);
    return checked_size(features_.width, features_.height);
  }

  Raster read() override {
    const int stride = features_.width * kRgbaSamples;
    return {.data = features_.has_animation ? read_first_frame() : read_still(stride),
            .stride = stride,
            .size = {features_.width, features_.height},
            .color = Raster::Color::rgb,
            .samples = kRgbaSamples};
  }

 private:
  const uint8_t* read_still(int stride) {
    const size_t bytes = static_cast<size_t>(stride) * features_.height;
    check(WebPDecodeRGBAInto(file_.bytes, file_.size, pixels_.reserve(bytes), bytes, stride));
    return pixels_.data();
  }

  const uint8_t* read_first_frame() {
    animation_.reset(WebPAnimDecoderNew(&file_, nullptr));
    uint8_t* canvas = nullptr;
    int timestamp = 0;
    check(animation_ && WebPAnimDecoderGetNext(animation_.get(), &canvas, &timestamp));
    return canvas;
  }

  WebPData file_{};
  WebPBitstreamFeatures features_{};
  std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> animation_{
      nullptr, WebPAnimDecoderDelete};
  Scratch<uint8_t> pixels_;
};

}  // namespace

std::unique_ptr<RasterCodec> make_webp_codec() { return std::make_unique<WebpCodec>(); }

}  // namespace loaderd
