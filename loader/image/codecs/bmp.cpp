// Read here because stb_image gives no palette indices, which masks need, and takes truncated files
// for whole ones. The usual kinds are not even copied: the raster is a view of the file.

#include <algorithm>
#include <cstdlib>

#include "loader/base/error.hpp"
#include "loader/image/codecs/raster_codecs.hpp"

namespace loaderd {
namespace {

enum Compression : uint32_t { kNone = 0, kRuns8 = 1, kRuns4 = 2, kBitFields = 3 };

// Offsets in the file. The 12-byte header of OS/2 has 16-bit sizes and ends after its depth.
enum Field : size_t {
  kPixelsOffset = 10,
  kHeaderBytes = 14,
  kWidth = 18,
  kOldHeight = 20,
  kHeight = 22,
  kOldDepth = 24,
  kDepth = 28,
  kCompression = 30,
  kColorCount = 46,
  kMasks = 54,
};
constexpr uint32_t kOldHeaderBytes = 12;
constexpr uint32_t kLeastNewHeaderBytes = 40;

using Masks = std::array<uint32_t, kChannels>;
constexpr Masks kByteMasks{0xFF0000, 0xFF00, 0xFF};
constexpr Masks kFiveBitMasks{0x7C00, 0x3E0, 0x1F};

class BmpCodec final : public RasterCodec {
 public:
  Size open(Bytes file) override {
    file_ = file;
    header_bytes_ = number<uint32_t>(kHeaderBytes);
    if (!is_old() && header_bytes_ < kLeastNewHeaderBytes) {
      fail(ErrorKind::data, "a BMP header of {} bytes is not supported", header_bytes_);
    }
    const int64_t height = is_old() ? int64_t{number<uint16_t>(kOldHeight)}
                                    : static_cast<int32_t>(number<uint32_t>(kHeight));
    top_down_ = height < 0;
    size_ = checked_size(is_old() ? number<uint16_t>(kWidth) : number<uint32_t>(kWidth),
                         std::abs(height));
    depth_ = number<uint16_t>(is_old() ? kOldDepth : kDepth);
    compression_ = is_old() ? kNone : number<uint32_t>(kCompression);
    if (!is_supported()) {
      fail(ErrorKind::data, "a BMP file with {} bits a pixel and compression {} is not supported",
           depth_, compression_);
    }
    return size_;
  }

  Raster read() override {
    Raster raster = depth_ <= 8 ? read_indexed() : read_color();
    if (!top_down_) {
      raster.data = raster.row(size_.height - 1);
      raster.stride = -raster.stride;
    }
    return raster;
  }

 private:
  bool is_old() const { return header_bytes_ == kOldHeaderBytes; }
  bool is_supported() const {
    if (depth_ == 16 || depth_ == 24 || depth_ == 32) {
      return compression_ == kNone || compression_ == kBitFields;
    }
    if (depth_ == 4 && compression_ == kRuns4) return true;
    if (depth_ == 8 && compression_ == kRuns8) return true;
    return (depth_ == 1 || depth_ == 4 || depth_ == 8) && compression_ == kNone;
  }

  const uint8_t* bytes(size_t offset, size_t count) const {
    if (offset + count > file_.size()) fail(ErrorKind::data, "the BMP file is truncated");
    return file_.data() + offset;
  }
  template <class T>
  T number(size_t offset) const {
    return load<T>(bytes(offset, sizeof(T)));
  }

  Raster stored_rows(size_t offset) {
    const size_t row_bytes = (static_cast<size_t>(size_.width) * depth_ + 7) / 8;
    const size_t stride = round_up(row_bytes, 4);
    const size_t count = stride * (size_.height - 1) + row_bytes;
    const Bytes stored = file_.subspan(std::min(offset, file_.size()));
    return {.data = load_truncated && stored.size() < count
                        ? complete_rows(stored, stride, size_.height)
                        : bytes(offset, count),
            .stride = static_cast<ptrdiff_t>(stride),
            .size = size_,
            .bits = depth_,
            .order = std::endian::little};
  }

  Raster read_indexed() {
    const size_t entry_bytes = is_old() ? 3 : 4;
    const size_t palette_offset = size_t{kHeaderBytes} + header_bytes_;
    size_t colors = is_old() ? 0 : number<uint32_t>(kColorCount);
    if (colors == 0) colors = size_t{1} << depth_;
    palette_ = {};
    for (size_t index = 0; index < std::min(colors, palette_.size()); ++index) {
      const uint8_t* entry = bytes(palette_offset + index * entry_bytes, kChannels);
      palette_[index] = {entry[2], entry[1], entry[0]};
    }
    // Some writers leave the palette out of the pixels' offset.
    size_t offset = number<uint32_t>(kPixelsOffset);
    if (offset <= palette_offset) offset = palette_offset + colors * entry_bytes;
    Raster raster = compression_ == kNone ? stored_rows(offset) : expand_runs(offset);
    raster.color = Raster::Color::indexed;
    raster.palette = &palette_;
    return raster;
  }

  // Each pair of bytes is a length and a value, or a zero and a command.
  Raster expand_runs(size_t offset) {
    enum Command : uint8_t { kEndOfRow, kEndOfImage, kMove };  // any other is a count of literals
    uint8_t* indices = pixels_.reserve(size_.pixels());
    std::fill_n(indices, size_.pixels(), 0);
    int64_t x = 0;
    int64_t y = 0;
    const auto put = [&](uint8_t byte, int position) {
      const uint8_t half = position % 2 ? byte & 0xF : byte >> 4;
      if (x < size_.width) indices[y * size_.width + x++] = depth_ == 8 ? byte : half;
    };
    while (y * size_.width + std::min<int64_t>(x, size_.width) < size_.pixels()) {
      const uint8_t length = number<uint8_t>(offset++);
      const uint8_t value = number<uint8_t>(offset++);
      if (length > 0) {
        for (int position = 0; position < length; ++position) put(value, position);
      } else if (value == kEndOfRow) {
        x = 0;
        ++y;
      } else if (value == kEndOfImage) {
        break;
      } else if (value == kMove) {
        x += number<uint8_t>(offset++);
        y += number<uint8_t>(offset++);
      } else {
        const size_t count = (value * depth_ + 7) / 8;
        const uint8_t* literals = bytes(offset, count);
        for (int position = 0; position < value; ++position)
          put(literals[position * depth_ / 8], position);
        offset += round_up(count, 2);
      }
    }
    return {.data = indices, .stride = size_.width, .size = size_};
  }

  Raster read_color() {
    Masks masks = depth_ == 16 ? kFiveBitMasks : kByteMasks;
    if (compression_ == kBitFields && number<uint32_t>(kMasks) != 0) {
      masks = {number<uint32_t>(kMasks), number<uint32_t>(kMasks + 4),
               number<uint32_t>(kMasks + 8)};
    }
    Raster raster = stored_rows(number<uint32_t>(kPixelsOffset));
    if (masks != kByteMasks || depth_ == 16) return expand_fields(raster, masks);
    raster.color = Raster::Color::bgr;
    raster.samples = depth_ / 8;
    raster.bits = 8;
    return raster;
  }

  Raster expand_fields(const Raster& packed, const Masks& masks) {
    if (masks[1] == 0 || masks[2] == 0)
      fail(ErrorKind::data, "the BMP file has an empty colour mask");
    const int pixel_bytes = depth_ / 8;
    uint8_t* sample = pixels_.reserve(size_.pixels() * kChannels);
    for (int y = 0; y < size_.height; ++y) {
      for (int x = 0; x < size_.width; ++x) {
        const uint8_t* start = packed.row(y) + x * pixel_bytes;
        uint64_t pixel = pixel_bytes == 4 ? load<uint32_t>(start) : load<uint16_t>(start);
        if (pixel_bytes == 3) pixel |= start[2] << 16;
        for (const uint32_t mask : masks) *sample++ = (pixel & mask) * 255 / mask;
      }
    }
    return {.data = pixels_.data(),
            .stride = size_.width * kChannels,
            .size = size_,
            .color = Raster::Color::rgb,
            .samples = kChannels};
  }

  Bytes file_;
  uint32_t header_bytes_ = 0;
  uint32_t compression_ = kNone;
  int depth_ = 0;
  Size size_;
  bool top_down_ = false;
  Palette palette_{};
  Scratch<uint8_t> pixels_;
};

}  // namespace

std::unique_ptr<RasterCodec> make_bmp_codec() { return std::make_unique<BmpCodec>(); }

}  // namespace loaderd
