#include "loader/image/codecs/libjpeg_codec.hpp"

#include <algorithm>
#include <optional>

#include "loader/base/error.hpp"
#include "loader/image/codecs/jpeg/decompressor.hpp"
#include "loader/image/codecs/jpeg/markers.hpp"
#include "loader/image/codecs/jpeg/planes.hpp"

namespace loaderd::jpeg {
namespace {

constexpr int kBandRows = 16;
// libjpeg upsamples the edge columns of a crop as if the picture ended there.
constexpr int kCropMargin = 4;

std::span<const jpeg_component_info> components(const jpeg_decompress_struct& state) {
  return {state.comp_info, static_cast<size_t>(state.num_components)};
}

// Whether the scans read so far gave every bit of every coefficient.
bool has_all_scans(const jpeg_decompress_struct& state) {
  for (const jpeg_component_info& component : components(state)) {
    if (component.quant_table == nullptr) return false;
    if (!state.progressive_mode) continue;
    const int* missing_bits = state.coef_bits[component.component_index];
    if (std::count(missing_bits, missing_bits + DCTSIZE2, 0) != DCTSIZE2) return false;
  }
  return true;
}

// A Huffman-coded block takes at least one bit, so a tiny file cannot claim a gigabyte.
bool is_too_short(const jpeg_decompress_struct& state, Bytes scans) {
  size_t blocks = 0;
  for (const jpeg_component_info& component : components(state)) {
    blocks += size_t{component.width_in_blocks} * component.height_in_blocks;
  }
  return !state.arith_code && scans.size() * 8 < blocks;
}

class LibjpegCodec final : public Codec {
 public:
  Size open(Bytes file) override {
    file_ = file;
    read_header();
    return {static_cast<int>(state().image_width), static_cast<int>(state().image_height)};
  }

  DecodePath decode(Box window, RowSink& sink) override {
    if (!at_first_scan_) read_header();
    at_first_scan_ = false;
    if (jpeg_has_multiple_scans(&state())) {
      decode_many_scans(window, sink);
    } else if (ends_cleanly(decompressor_->unread(), state().restart_interval != 0)) {
      jpeg_start_decompress(&state());
      read_window(window, sink);
    } else {
      decode_suspect_scan(window, sink);
    }
    decompressor_.reset();
    return DecodePath::libjpeg;
  }

 private:
  jpeg_decompress_struct& state() { return decompressor_->state(); }

  void read_header() {
    at_first_scan_ = false;
    decompressor_.emplace(file_);
    jpeg_read_header(&state(), TRUE);
    if (state().out_color_space == JCS_UNKNOWN) {
      fail(ErrorKind::data, "a JPEG with {} components is not supported", state().num_components);
    }
    at_first_scan_ = true;
  }

  // libjpeg reads all scans before it gives a row, so the verdict comes first.
  void decode_many_scans(Box window, RowSink& sink) {
    if (!load_truncated && is_too_short(state(), decompressor_->unread())) fail_as_truncated();
    jpeg_start_decompress(&state());
    const bool complete = has_all_scans(state());
    const bool is_cut = decompressor_->passed_end_of_file() && (!complete || may_lack_rows());
    if (is_cut && !load_truncated) fail_as_truncated();
    if (complete && !is_cut) {
      read_window(window, sink);
    } else {
      // libjpeg smooths the blocks of such a file, and does it otherwise at a crop's edges.
      read_uncropped(window, sink);
    }
  }

  // The scan has no end marker or a stray one. Only decoding all of it shows if rows are missing.
  void decode_suspect_scan(Box window, RowSink& sink) {
    jpeg_start_decompress(&state());
    read_uncropped(window, sink);
    if (load_truncated) return;
    discard_rows(static_cast<int>(state().output_height) - window.bottom());
    if (decompressor_->passed_end_of_file() && may_lack_rows()) fail_as_truncated();
    if (decompressor_->lacked_scan_data()) {
      fail(ErrorKind::data, "the JPEG is damaged: a stray marker cuts its scan short");
    }
    // Like Pillow, take a file that ends within the segments after its last row.
    try {
      jpeg_finish_decompress(&state());
    } catch (const Error&) {
      if (!decompressor_->passed_end_of_file()) throw;
    }
  }

  // An arithmetic-coded scan may end early by design, so libjpeg cannot tell.
  bool may_lack_rows() { return decompressor_->lacked_scan_data() || state().arith_code; }

  void read_window(Box window, RowSink& sink) {
    JDIMENSION left = std::max(window.left - kCropMargin, 0);
    JDIMENSION width =
        std::min<JDIMENSION>(window.right() + kCropMargin, state().output_width) - left;
    jpeg_crop_scanline(&state(), &left, &width);
    jpeg_skip_scanlines(&state(), window.top);
    send_rows(window.left - static_cast<int>(left), window.size(), sink);
  }

  void read_uncropped(Box window, RowSink& sink) {
    discard_rows(window.top);
    send_rows(window.left, window.size(), sink);
  }

  size_t scanline_bytes() {
    return round_up((state().output_width + kRowSlackBytes) * state().output_components,
                    kCacheLineBytes);
  }

  // Reads up to kBandRows rows into `scanlines_`.
  void read_band(int rows) {
    const size_t stride = scanline_bytes();
    uint8_t* const first = scanlines_.reserve(kBandRows * stride);
    std::array<JSAMPROW, kBandRows> pointers{};
    for (int y = 0; y < rows; ++y) pointers[y] = first + y * stride;
    for (int y = 0; y < rows;) y += jpeg_read_scanlines(&state(), &pointers[y], rows - y);
  }

  void discard_rows(int count) {
    for (int y = 0; y < count; y += kBandRows) read_band(std::min(kBandRows, count - y));
  }

  void send_rows(int left, Size size, RowSink& sink) {
    for (int y = 0; y < size.height; y += kBandRows) {
      const Size band{size.width, std::min(kBandRows, size.height - y)};
      read_band(band.height);
      sink.write(planar_band(left, band));
    }
  }

  Rows planar_band(int left, Size size) {
    const int channels = state().output_components;
    const uint8_t* const pixels = scanlines_.data() + left * channels;
    const auto pixel_stride = static_cast<ptrdiff_t>(scanline_bytes());
    if (channels == 1) return {{pixels, pixels, pixels}, pixel_stride, size};

    const ptrdiff_t stride = round_up(size.width + kRowSlackBytes, kCacheLineBytes);
    const ptrdiff_t plane_bytes = kBandRows * stride;
    uint8_t* const first = planes_.reserve(kChannels * plane_bytes);
    const auto split = channels == kChannels ? split_rgb : split_cmyk;
    for (int y = 0; y < size.height; ++y) {
      uint8_t* const red = first + y * stride;
      split(pixels + y * pixel_stride, size.width, {red, red + plane_bytes, red + 2 * plane_bytes});
    }
    return {{first, first + plane_bytes, first + 2 * plane_bytes}, stride, size};
  }

  Bytes file_;
  std::optional<Decompressor> decompressor_;
  bool at_first_scan_ = false;
  Scratch<uint8_t> scanlines_;
  Scratch<uint8_t> planes_;
};

}  // namespace

std::unique_ptr<Codec> make_libjpeg_codec() { return std::make_unique<LibjpegCodec>(); }

}  // namespace loaderd::jpeg
