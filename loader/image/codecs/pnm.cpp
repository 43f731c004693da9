// Read here because stb_image knows only P5 and P6, and ignores their largest value. A binary file
// is not even copied: the raster is a view of it.

#include <algorithm>
#include <charconv>

#include "loader/base/error.hpp"
#include "loader/image/codecs/raster_codecs.hpp"

namespace loaderd {
namespace {

constexpr std::string_view kSpaces = " \t\n\v\f\r";

// The second letter of the file.
enum Kind : char {
  kTextBitmap = '1',
  kTextGrey = '2',
  kTextColor = '3',
  kBitmap = '4',
  kColor = '6',
  kFloats = 'f',
};

[[noreturn]] void fail_truncated() { fail(ErrorKind::data, "the PNM file is truncated"); }

class PnmCodec final : public RasterCodec {
 public:
  Size open(Bytes file) override {
    kind_ = static_cast<char>(file[1]);
    rest_ = text_of(file.subspan(2));
    const auto width = next_number<int64_t>();
    const auto height = next_number<int64_t>();
    raster_ = {.size = checked_size(width, height), .order = std::endian::big};
    if (kind_ == kTextColor || kind_ == kColor) {
      raster_.color = Raster::Color::rgb;
      raster_.samples = kChannels;
    }
    read_sample_type();
    return raster_.size;
  }

  Raster read() override {
    const bool is_text = kind_ == kTextBitmap || kind_ == kTextGrey || kind_ == kTextColor;
    return is_text ? read_text() : read_binary();
  }

 private:
  // Takes at most `length` letters after any spaces and comments.
  template <class Number>
  Number next_number(size_t length = std::string_view::npos) {
    while (true) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(kSpaces), rest_.size()));
      if (!rest_.starts_with('#')) break;
      rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
    }
    if (rest_.empty()) fail_truncated();
    Number number{};
    const char* start = rest_.data();
    const auto [end, error] =
        std::from_chars(start, start + std::min(length, rest_.size()), number);
    if (error != std::errc())
      fail(ErrorKind::data, "the PNM file is damaged: a number is expected");
    rest_.remove_prefix(end - start);
    return number;
  }

  void read_sample_type() {
    if (kind_ == kTextBitmap || kind_ == kBitmap) {
      raster_.bits = 1;
      raster_.inverted = true;
    } else if (kind_ == kFloats) {
      raster_.bits = 32;
      raster_.number = Raster::Number::floating;
      if (next_number<double>() < 0) raster_.order = std::endian::little;
    } else {
      const auto largest = next_number<int64_t>();
      if (largest < 1 || largest > UINT16_MAX) {
        fail(ErrorKind::data, "the PNM file's largest value is {}, not 1 to 65535", largest);
      }
      raster_.bits = largest > UINT8_MAX ? 16 : 8;
      raster_.full_scale = largest == UINT8_MAX ? 0 : largest;
    }
  }

  Raster read_binary() {
    Raster raster = raster_;
    raster.stride = (int64_t{raster.size.width} * raster.samples * raster.bits + 7) / 8;
    // One space ends the header.
    if (rest_.empty()) fail_truncated();
    const Bytes stored = bytes_of(rest_).subspan(1);
    raster.data = stored.data();
    if (stored.size() < static_cast<size_t>(raster.stride) * raster.size.height) {
      if (!load_truncated) fail_truncated();
      raster.data =
          complete_rows(stored, raster.stride, raster.size.height, raster.inverted ? 0xFF : 0);
    }
    if (kind_ == kFloats) {
      raster.data = raster.row(raster.size.height - 1);
      raster.stride = -raster.stride;
    }
    return raster;
  }

  Raster read_text() {
    const size_t count = raster_.size.pixels() * raster_.samples;
    if (rest_.size() < count) fail_truncated();
    const bool bitmap = kind_ == kTextBitmap;
    const uint32_t largest = bitmap ? 1 : raster_.full_scale ? raster_.full_scale : UINT8_MAX;
    const int sample_bytes = largest > UINT8_MAX ? 2 : 1;
    uint8_t* next = samples_.reserve(count * sample_bytes);
    for (size_t index = 0; index < count; ++index) {
      const auto value = bitmap ? next_number<uint32_t>(1) : next_number<uint32_t>();
      if (value > largest) {
        fail(ErrorKind::data, "the PNM file holds {}, but its largest value is {}", value, largest);
      }
      if (sample_bytes == 2) *next++ = value >> 8;
      *next++ = bitmap ? 1 - value : value;
    }
    Raster raster = raster_;
    raster.data = samples_.data();
    raster.stride = raster.size.width * raster.samples * sample_bytes;
    raster.bits = 8 * sample_bytes;
    raster.full_scale = largest;
    raster.inverted = false;
    return raster;
  }

  char kind_ = 0;
  std::string_view rest_;
  Raster raster_;
  Scratch<uint8_t> samples_;
};

}  // namespace

std::unique_ptr<RasterCodec> make_pnm_codec() { return std::make_unique<PnmCodec>(); }

}  // namespace loaderd
