#include "loader/image/codecs/raster.hpp"

#include <algorithm>
#include <cmath>

#include "loader/image/codecs/samples.hpp"
#include "loader/image/pixels/byte_table.hpp"

namespace loaderd {
namespace {

constexpr int kBandRows = 16;

using Color = Raster::Color;
using Number = Raster::Number;
using Planes = std::array<uint8_t*, kChannels>;

// An unsigned sample as a byte, rounded as Pillow does. Deep grey is scaled to 16 bits and then cut
// to its high byte, where Pillow would clip it to white.
uint8_t level(const Raster& raster, uint32_t sample) {
  if (raster.full_scale == 0) {
    return raster.bits >= 8 ? sample >> (raster.bits - 8) : sample * 255 / ((1 << raster.bits) - 1);
  }
  const double share = std::min(1.0, static_cast<double>(sample) / raster.full_scale);
  const bool deep_grey = raster.color == Color::grey && raster.bits > 8;
  return deep_grey ? std::lrint(share * 65535) >> 8 : std::lrint(share * 255);
}

// Turns rows of a raster into planes of RGB, or into the first plane alone if they are grey.
class RowConverter {
 public:
  explicit RowConverter(const Raster& raster) : raster_(raster) {
    if (raster.bits > 8) return;
    const bool indexed = raster.color == Color::indexed;
    for (int value = 0; value < 1 << raster.bits; ++value) {
      const Rgb color = indexed ? (*raster.palette)[value] : Rgb{level(raster, value)};
      for (int channel = 0; channel < kChannels; ++channel)
        tables_[channel][value] = color[channel];
      needs_table_ |= color[0] != value;
      is_grey_ &= !indexed || (color[0] == color[1] && color[1] == color[2]);
    }
  }

  bool is_grey() const { return is_grey_; }

  void convert(Box row, Planes planes) {
    if (raster_.color == Color::indexed && !is_grey_) {
      const uint8_t* indices = read_bytes(row);
      if (raster_.samples > 1) {
        split_bytes(indices, raster_.samples, row.width, std::span(planes).last(1));
        indices = planes.back();
      }
      for (int channel = 0; channel < kChannels; ++channel)
        look_up_bytes(tables_[channel], indices, row.width, planes[channel]);
    } else if (raster_.number != Number::unsigned_integer) {
      clip(row, planes[0]);
    } else if (raster_.color == Color::cmyk || raster_.color == Color::premultiplied_rgb) {
      convert_four_samples(row, planes);
    } else {
      if (raster_.color == Color::bgr) std::swap(planes[0], planes[2]);
      read_levels(row, std::span(planes).first(is_grey_ ? 1 : kChannels));
    }
  }

 private:
  const uint8_t* stored(Box row) const {
    return raster_.row(row.top) + ptrdiff_t{row.left} * raster_.samples * raster_.bits / 8;
  }

  // A byte for each sample: its value, or its level if it has more than 8 bits.
  const uint8_t* read_bytes(Box row) {
    const int samples = raster_.samples;
    const int count = row.width * samples;
    if (raster_.bits <= 8)
      return unpack_row(raster_, {row.left * samples, row.top, count, 1}, bytes_);
    uint8_t* bytes = bytes_.reserve(2 * static_cast<size_t>(count));
    if (raster_.full_scale == 0 || (is_grey_ && raster_.full_scale == UINT16_MAX)) {
      split_bytes(stored(row), 2, count, std::array{bytes, bytes + count});
      return raster_.order == std::endian::big ? bytes : bytes + count;
    }
    for (int index = 0; index < count; ++index)
      bytes[index] = level(raster_, raster_.sample(row.left, row.top, index));
    return bytes;
  }

  void read_levels(Box row, std::span<uint8_t* const> planes) {
    split_bytes(read_bytes(row), raster_.samples, row.width, planes);
    if (!needs_table_) return;
    for (uint8_t* plane : planes) look_up_bytes(tables_[0], plane, row.width, plane);
  }

  // Signed and floating-point samples have no white of their own, and Pillow clips them.
  void clip(Box row, uint8_t* plane) const {
    if (raster_.number == Number::floating && raster_.order == std::endian::native &&
        raster_.samples == 1) {
      clip_floats(stored(row), row.width, plane);
      return;
    }
    for (int x = 0; x < row.width; ++x) {
      const double value = raster_.value(row.left + x, row.top);
      plane[x] = value > 0 ? static_cast<uint8_t>(std::min(value, 255.0)) : 0;
    }
  }

  void convert_four_samples(Box row, Planes planes) {
    uint8_t* fourth = fourth_plane_.reserve(round_up(row.width, kCacheLineBytes));
    read_levels(row, std::array{planes[0], planes[1], planes[2], fourth});
    for (uint8_t* plane : planes) {
      if (raster_.color == Color::cmyk) {
        subtract_inks(plane, fourth, row.width);
        continue;
      }
      for (int x = 0; x < row.width; ++x) {
        if (fourth[x] == UINT8_MAX) continue;
        plane[x] = fourth[x] == 0 ? 0 : std::min(255, plane[x] * 255 / fourth[x]);
      }
    }
  }

  const Raster& raster_;
  // The palette by channel. Without one, the first holds the level of each value.
  std::array<ByteTable, kChannels> tables_{};
  bool needs_table_ = false;
  bool is_grey_ = raster_.color == Color::grey || raster_.color == Color::indexed;
  Scratch<uint8_t> bytes_;
  Scratch<uint8_t> fourth_plane_;
};

}  // namespace

double Raster::value(int x, int y) const {
  const uint32_t stored = sample(x, y, 0);
  if (number == Number::floating) return std::bit_cast<float>(stored);
  if (number == Number::unsigned_integer) return stored;
  return bits == 16 ? static_cast<int16_t>(stored) : static_cast<int32_t>(stored);
}

DecodePath RasterCodec::decode(Box window, RowSink& sink) {
  const Raster raster = read();
  RowConverter converter(raster);
  for (int top = window.top; top < window.bottom(); top += kBandRows) {
    band_.reset({window.width, std::min(kBandRows, window.bottom() - top)});
    for (int y = 0; y < band_.size().height; ++y) {
      converter.convert({window.left, top + y, window.width, 1},
                        {band_.row(0, y), band_.row(1, y), band_.row(2, y)});
    }
    Rows rows = band_.rows();
    if (converter.is_grey()) rows.planes.fill(rows.planes[0]);
    sink.write(rows);
  }
  return DecodePath::other_format;
}

const uint8_t* RasterCodec::complete_rows(Bytes stored, size_t stride, size_t rows, uint8_t blank) {
  const size_t kept = std::min(stored.size() / stride, rows) * stride;
  uint8_t* const first = completed_.reserve(stride * rows);
  std::fill(std::copy_n(stored.data(), kept, first), first + stride * rows, blank);
  return first;
}

}  // namespace loaderd
