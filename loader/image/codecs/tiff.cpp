#include <algorithm>
#include <optional>

#include "loader/base/error.hpp"
#include "loader/image/codecs/raster_codecs.hpp"
#include "loader/image/codecs/tiff_file.hpp"

namespace loaderd {
namespace {

using Color = Raster::Color;
using Number = Raster::Number;

// Four inks and two more, as in Pillow. With more, the first three would seldom be RGB.
constexpr int kMaxSamples = 6;

bool is_premultiplied(const TiffFile& file) {
  uint16_t count = 0;
  const uint16_t* kinds = nullptr;
  TIFFGetField(file.handle(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
  return count > 0 && kinds[0] == EXTRASAMPLE_ASSOCALPHA;
}

// Whether Raster can express such samples.
bool is_supported(const Raster& raster) {
  if (raster.samples > kMaxSamples) return false;
  if (raster.color == Color::grey || raster.color == Color::indexed) {
    if (raster.samples > 2 || (raster.bits < 8 && raster.samples > 1)) return false;
    if (raster.number == Number::unsigned_integer) {
      const int most_bits = raster.color == Color::grey ? 16 : 8;
      return std::has_single_bit<unsigned>(raster.bits) && raster.bits <= most_bits;
    }
    return raster.color == Color::grey &&
           (raster.bits == 32 || (raster.bits == 16 && raster.number == Number::signed_integer));
  }
  return raster.samples >= (raster.color == Color::rgb ? 3 : 4) &&
         raster.number == Number::unsigned_integer && (raster.bits == 8 || raster.bits == 16);
}

class TiffCodec final : public RasterCodec {
 public:
  Size open(Bytes file) override {
    file_.emplace(file);
    size_ = checked_size(file_->field<uint32_t>(TIFFTAG_IMAGEWIDTH),
                         file_->field<uint32_t>(TIFFTAG_IMAGELENGTH));
    return size_;
  }

  Orientation orientation() const override {
    return Orientation::from_tag(tag(TIFFTAG_ORIENTATION));
  }

  Raster read() override {
    int photometric = tag(TIFFTAG_PHOTOMETRIC);
    if (photometric == PHOTOMETRIC_YCBCR) {
      if (tag(TIFFTAG_COMPRESSION) != COMPRESSION_JPEG || has_planes()) return read_converted();
      TIFFSetField(file_->handle(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
      photometric = PHOTOMETRIC_RGB;
    }
    Raster raster = describe(photometric);
    raster.stride = (int64_t{size_.width} * raster.samples * raster.bits + 7) / 8;
    raster.data = pixels_.reserve(raster.stride * size_.height);
    if (raster.color == Color::indexed) raster.palette = read_palette(raster.bits);
    read_pieces(raster);
    return raster;
  }

 private:
  int tag(uint32_t tag) const { return file_->field<uint16_t>(tag); }
  bool has_planes() const { return tag(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE; }

  Color color_of(int photometric) const {
    switch (photometric) {
      case PHOTOMETRIC_MINISWHITE:
      case PHOTOMETRIC_MINISBLACK:
        return Color::grey;
      case PHOTOMETRIC_PALETTE:
        return Color::indexed;
      case PHOTOMETRIC_RGB:
        return is_premultiplied(*file_) ? Color::premultiplied_rgb : Color::rgb;
      case PHOTOMETRIC_SEPARATED:
        return Color::cmyk;
      default:
        fail(ErrorKind::data, "the TIFF file is in {}; convert it to RGB",
             photometric == PHOTOMETRIC_CIELAB ? "Lab colour" : "an unsupported colour space");
    }
  }

  Raster describe(int photometric) const {
    Raster raster{.size = size_,
                  .color = color_of(photometric),
                  .samples = tag(TIFFTAG_SAMPLESPERPIXEL),
                  .bits = tag(TIFFTAG_BITSPERSAMPLE)};
    raster.inverted = photometric == PHOTOMETRIC_MINISWHITE && raster.bits <= 8;
    // Pillow takes all bytes for unsigned, and all 32-bit integers for signed.
    const int format = tag(TIFFTAG_SAMPLEFORMAT);
    if (raster.bits == 32 || (format == SAMPLEFORMAT_INT && raster.bits > 8)) {
      raster.number = Number::signed_integer;
    }
    if (format == SAMPLEFORMAT_IEEEFP) raster.number = Number::floating;
    if (format > SAMPLEFORMAT_VOID || !is_supported(raster)) {
      fail(ErrorKind::data, "a TIFF file with {} samples a pixel of {} bits{} is not supported",
           raster.samples, raster.bits,
           raster.number == Number::floating ? " in floating point" : "");
    }
    return raster;
  }

  const Palette* read_palette(int bits) {
    std::array<const uint16_t*, kChannels> levels{};
    file_->check(
        TIFFGetField(file_->handle(), TIFFTAG_COLORMAP, &levels[0], &levels[1], &levels[2]));
    for (int index = 0; index < 1 << bits; ++index) {
      for (int channel = 0; channel < kChannels; ++channel) {
        palette_[index][channel] = levels[channel][index] >> 8;
      }
    }
    return &palette_;
  }

  // A piece is a tile or a strip, of all samples or of one plane.
  Size piece_size() const {
    if (TIFFIsTiled(file_->handle())) {
      return checked_size(file_->field<uint32_t>(TIFFTAG_TILEWIDTH),
                          file_->field<uint32_t>(TIFFTAG_TILELENGTH));
    }
    return checked_size(
        size_.width,
        std::min<uint32_t>(file_->field<uint32_t>(TIFFTAG_ROWSPERSTRIP), size_.height));
  }

  void read_pieces(const Raster& raster) {
    TIFF* tiff = file_->handle();
    const Size piece = piece_size();
    const int planes = has_planes() ? raster.samples : 1;
    const size_t stride = (int64_t{piece.width} * raster.samples / planes * raster.bits + 7) / 8;
    file_->check(!TIFFIsTiled(tiff) || int64_t{piece.width} * raster.bits % 8 == 0);
    const auto read_piece = TIFFIsTiled(tiff) ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    uint32_t number = 0;
    for (int plane = 0; plane < planes; ++plane) {
      for (int top = 0; top < size_.height; top += piece.height) {
        for (int left = 0; left < size_.width; left += piece.width) {
          const Box box{left, top, std::min(piece.width, size_.width - left),
                        std::min(piece.height, size_.height - top)};
          const auto bytes =
              static_cast<tmsize_t>(stride * (TIFFIsTiled(tiff) ? piece.height : box.height));
          // Some of libtiff's decoders pass over damage, and leave what the buffer held.
          std::fill_n(piece_.reserve(bytes), bytes, 0);
          file_->check(read_piece(tiff, number++, piece_.data(), bytes) == bytes);
          place_piece(raster, box, stride, plane, planes);
        }
      }
    }
  }

  void place_piece(const Raster& raster, Box box, size_t stride, int plane, int planes) {
    const size_t pixel_bits = raster.samples * raster.bits;
    const size_t sample_bytes = raster.bits / 8;
    for (int y = 0; y < box.height; ++y) {
      const uint8_t* from = piece_.data() + y * stride;
      uint8_t* to = pixels_.data() + (box.top + y) * raster.stride + box.left * pixel_bits / 8;
      if (planes == 1) {
        std::memcpy(to, from, (box.width * pixel_bits + 7) / 8);
        continue;
      }
      for (size_t byte = 0; byte < sample_bytes; ++byte) {
        for (int x = 0; x < box.width; ++x) {
          to[(x * planes + plane) * sample_bytes + byte] = from[x * sample_bytes + byte];
        }
      }
    }
  }

  // Asking for the file's own orientation keeps libtiff from turning the picture.
  Raster read_converted() {
    static_assert(std::endian::native == std::endian::little,
                  "libtiff packs red into the low byte");
    const size_t bytes = size_.pixels() * sizeof(uint32_t);
    std::fill_n(pixels_.reserve(bytes), bytes, 0);
    file_->check(TIFFReadRGBAImageOriented(file_->handle(), size_.width, size_.height,
                                           reinterpret_cast<uint32_t*>(pixels_.data()),
                                           tag(TIFFTAG_ORIENTATION), /*stop_on_error=*/1));
    return {.data = pixels_.data(),
            .stride = size_.width * 4,
            .size = size_,
            .color = Color::rgb,
            .samples = 4};
  }

  std::optional<TiffFile> file_;
  Size size_;
  Palette palette_{};
  Scratch<uint8_t> pixels_;
  Scratch<uint8_t> piece_;
};

}  // namespace

std::unique_ptr<RasterCodec> make_tiff_codec() { return std::make_unique<TiffCodec>(); }

}  // namespace loaderd
