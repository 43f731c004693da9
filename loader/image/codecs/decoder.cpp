#include "loader/image/codecs/decoder.hpp"

#include "loader/image/codecs/exif.hpp"
#include "loader/image/codecs/jpeg_codec.hpp"
#include "loader/image/codecs/raster_codecs.hpp"
#include "loader/image/pixels/color.hpp"
#include "loader/image/pixels/transpose.hpp"

namespace loaderd {
namespace {

class GreySink final : public RowSink {
 public:
  GreySink(RowSink& sink, Image& band) : sink_(sink), band_(band) {}
  void write(const Rows& band) override {
    if (band.planes[0] == band.planes[1]) return sink_.write(band);
    enhance(band, Quality::saturation, 0, band_);
    sink_.write(band_.rows());
  }

 private:
  RowSink& sink_;
  Image& band_;
};

}  // namespace

Size Decoder::open(Bytes file, bool apply_exif, bool load_truncated) {
  const FileFormat format = identify_format(file);
  std::unique_ptr<RasterCodec>& raster_codec = raster_codecs_[static_cast<size_t>(format)];
  if (!raster_codec) raster_codec = make_raster_codec(format);
  if (!raster_codec && !jpeg_codec_) jpeg_codec_ = make_jpeg_codec();
  codec_ = raster_codec ? raster_codec.get() : jpeg_codec_.get();
  codec_->load_truncated = load_truncated;

  file_ = file;
  turns_grey_ = false;
  const Size size = codec_->open(file);
  stored_size_ = checked_size(size.width, size.height);
  orientation_ = raster_codec ? raster_codec->orientation() : Orientation();
  if (apply_exif && orientation_.is_upright()) orientation_ = read_exif_orientation(file, format);
  return orientation_.upright_size(stored_size_);
}

Size Decoder::open_pixels(const Part& part) {
  raw_codec_.describe(part);
  codec_ = &raw_codec_;
  file_ = {};
  turns_grey_ = false;
  orientation_ = {};
  return stored_size_ = raw_codec_.open(part.bytes);
}

DecodePath Decoder::decode(Box window, RowSink& sink) {
  GreySink grey(sink, grey_band_);
  return decode_upright(window, turns_grey_ ? grey : sink);
}

DecodePath Decoder::decode_upright(Box window, RowSink& sink) {
  if (orientation_.is_upright()) return codec_->decode(window, sink);
  const Box stored = orientation_.stored_box(window, stored_size_);
  Warp flips = Warp::identity(stored.size());
  flips.flip_horizontal = orientation_.flip_horizontal;
  flips.flip_vertical = orientation_.flip_vertical;
  flipper_.begin(flips, flipped_);
  const DecodePath path = codec_->decode(stored, flipper_);
  if (orientation_.transpose) {
    write_transposed(flipped_.rows(), transposed_band_, sink);
  } else {
    sink.write(flipped_.rows());
  }
  return path;
}

}  // namespace loaderd
