#include "loader/image/codecs/png_chunks.hpp"
#include "loader/image/codecs/png_mending.hpp"
#include "loader/image/codecs/png_rows.hpp"
#include "loader/image/codecs/raster_codecs.hpp"

#include <libdeflate.h>
#include <spng.h>

#include "loader/base/error.hpp"

namespace loaderd {
namespace {

void check(int status) {
  if (status == SPNG_OK) return;
  if (status == SPNG_EMEM) throw std::bad_alloc();
  if (status == SPNG_IO_EOF) fail(ErrorKind::data, "the PNG file is truncated");
  fail(ErrorKind::data, "the PNG file is damaged: {}", spng_strerror(status));
}

// libspng stops short of the last chunk's checksum.
void check_pixel_chunks(Bytes file) {
  for_each_png_chunk(file, [](const PngChunk& chunk) {
    if (chunk.type != "IDAT") return;
    const uint32_t crc =
        libdeflate_crc32(0, chunk.type.data(), chunk.type.size() + chunk.data.size());
    if (crc != chunk.crc) check(SPNG_ECHUNK_CRC);
  });
}

int samples_of(uint8_t color_type) {
  switch (color_type) {
    case SPNG_COLOR_TYPE_GRAYSCALE_ALPHA:
      return 2;
    case SPNG_COLOR_TYPE_TRUECOLOR:
      return 3;
    case SPNG_COLOR_TYPE_TRUECOLOR_ALPHA:
      return 4;
    default:
      return 1;
  }
}

class PngCodec final : public RasterCodec {
 public:
  Size open(Bytes file) override {
    file_ = file;
    // The chunks' CRCs already cover what zlib's checksum does.
    context_.reset(spng_ctx_new(SPNG_CTX_IGNORE_ADLER32));
    if (!context_) throw std::bad_alloc();
    check(spng_set_png_buffer(context_.get(), file.data(), file.size()));
    check(spng_get_ihdr(context_.get(), &header_));
    return size();
  }

  Raster read() override {
    try {
      return read_sound_file();
    } catch (const Error&) {
      if (!load_truncated) throw;
    }
    mended_ = mend_png(
        file_, {header_.width, header_.height, samples_of(header_.color_type) * header_.bit_depth,
                header_.interlace_method != SPNG_INTERLACE_NONE});
    open(mended_);
    return read_sound_file();
  }

 private:
  Raster read_sound_file() {
    check_pixel_chunks(file_);
    Raster raster{.size = size(),
                  .color = color(),
                  .samples = samples_of(header_.color_type),
                  .bits = header_.bit_depth,
                  .order = std::endian::big,
                  .palette = color() == Raster::Color::indexed ? read_palette() : nullptr};
    const int pixel_bits = raster.samples * raster.bits;
    const ptrdiff_t row_bytes = (int64_t{header_.width} * pixel_bits + 7) / 8;
    if (header_.interlace_method == SPNG_INTERLACE_NONE) {
      raster.data =
          rows_.read(file_, {static_cast<size_t>(row_bytes), header_.height, (pixel_bits + 7) / 8});
    }
    raster.stride = raster.data != nullptr ? row_bytes + 1 : row_bytes;
    if (raster.data == nullptr) raster.data = read_with_libspng(row_bytes * header_.height);
    return raster;
  }

  const uint8_t* read_with_libspng(size_t bytes) {
    uint8_t* pixels = pixels_.reserve(bytes);
    // libspng merges the passes of an interlaced file into the bits that are already there.
    if (header_.interlace_method != SPNG_INTERLACE_NONE) std::memset(pixels, 0, bytes);
    check(spng_decode_image(context_.get(), pixels, bytes, SPNG_FMT_RAW, 0));
    return pixels;
  }

  Size size() const { return checked_size(header_.width, header_.height); }

  Raster::Color color() const {
    if (header_.color_type == SPNG_COLOR_TYPE_INDEXED) return Raster::Color::indexed;
    return samples_of(header_.color_type) < kChannels ? Raster::Color::grey : Raster::Color::rgb;
  }

  const Palette* read_palette() {
    spng_plte colors{};
    check(spng_get_plte(context_.get(), &colors));
    palette_ = {};
    for (uint32_t index = 0; index < colors.n_entries; ++index) {
      const spng_plte_entry entry = colors.entries[index];
      palette_[index] = {entry.red, entry.green, entry.blue};
    }
    return &palette_;
  }

  std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)> context_{nullptr, spng_ctx_free};
  Bytes file_;
  std::vector<uint8_t> mended_;
  PngRows rows_;
  spng_ihdr header_{};
  Palette palette_{};
  Scratch<uint8_t> pixels_;
};

}  // namespace

std::unique_ptr<RasterCodec> make_png_codec() { return std::make_unique<PngCodec>(); }

}  // namespace loaderd
