#include "loader/image/codecs/jpeg/header.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "loader/base/byte_order.hpp"
#include "loader/image/codecs/jpeg/markers.hpp"

namespace loaderd::jpeg {
namespace {

constexpr int kTableSlots = 4;
constexpr int kMaxSide = 65500;  // libjpeg's limit
// Up to this width libjpeg repeats chroma samples where it would otherwise interpolate.
constexpr int kMaxRepeatedChromaWidth = 2;

int read_u16(Bytes bytes, size_t at) { return load<uint16_t>(&bytes[at], std::endian::big); }

// Each `read_` function takes a segment's payload and returns whether the file is still plain.
class Parser {
 public:
  bool read_segment(uint8_t marker, Bytes payload) {
    switch (marker) {
      case kBaselineFrame:
      case kExtendedFrame:
        return read_frame(payload);
      case kHuffmanTables:
        return read_huffman_tables(payload);
      case kQuantTables:
        return read_quantizers(payload);
      case kRestartInterval:
        if (payload.size() != 2) return false;
        frame_.restart_interval = read_u16(payload, 0);
        return true;
      case kJfifSegment:
        is_jfif_ |= payload.size() >= 14 && text_of(payload).starts_with("JFIF") && payload[4] == 0;
        return true;
      case kAdobeSegment:
        if (payload.size() >= 12 && text_of(payload).starts_with("Adobe")) {
          adobe_transform_ = payload[11];
        }
        return true;
      default:
        return marker == kComment || (marker > kJfifSegment && marker <= kLastAppSegment);
    }
  }

  bool read_scan(Bytes payload, Header& header) const {
    const size_t count = frame_.components;
    if (count == 0 || payload.size() != 4 + 2 * count || payload[0] != count) return false;
    constexpr std::array<uint8_t, 3> kAllCoefficients{0, kBlockSize - 1, 0};
    if (!std::equal(kAllCoefficients.begin(), kAllCoefficients.end(), payload.end() - 3)) {
      return false;
    }
    for (size_t index = 0; index < count; ++index) {
      if (payload[1 + 2 * index] != ids_[index]) return false;
      if (!copy_tables(index, payload[2 + 2 * index], header.components[index])) return false;
    }
    header.frame = frame_;
    return count == 1 || is_ycbcr();
  }

 private:
  bool read_frame(Bytes payload) {
    if (frame_.components != 0 || payload.size() < 6 || payload[0] != 8) return false;
    const size_t count = payload[5];
    if ((count != 1 && count != kMaxComponents) || payload.size() != 6 + 3 * count) return false;
    frame_.components = static_cast<int>(count);
    frame_.size = {read_u16(payload, 3), read_u16(payload, 1)};
    const auto [shorter, longer] = std::minmax(frame_.size.width, frame_.size.height);
    if (shorter == 0 || longer > kMaxSide) return false;
    for (size_t index = 0; index < count; ++index) {
      ids_[index] = payload[6 + 3 * index];
      if (index > 0 && payload[7 + 3 * index] != 0x11) return false;
      quantizer_slots_[index] = payload[8 + 3 * index];
    }
    return set_sampling(payload[7] >> 4, payload[7] & 15);
  }

  bool set_sampling(int columns, int rows) {
    const bool is_grey = frame_.components == 1;
    frame_.luma_columns = is_grey ? 1 : columns;  // a lone component is never interleaved
    frame_.luma_rows = is_grey ? 1 : rows;
    if (columns < 1 || columns > 2 || rows < 1 || rows > columns) return false;
    return frame_.luma_columns == 1 || frame_.chroma_width() > kMaxRepeatedChromaWidth;
  }

  bool read_huffman_tables(Bytes payload) {
    while (payload.size() > kMaxCodeBits) {
      const int kind = payload[0] >> 4;
      const int slot = payload[0] & 15;
      const Bytes counts = payload.subspan(1, kMaxCodeBits);
      const size_t symbols = std::accumulate(counts.begin(), counts.end(), size_t{0});
      const size_t size = kMaxCodeBits + symbols;
      if (kind > 1 || slot >= kTableSlots || size > sizeof(HuffmanSpec)) return false;
      if (size >= payload.size()) return false;
      (kind == 0 ? dc_tables_ : ac_tables_)[slot] = payload.subspan(1, size);
      payload = payload.subspan(1 + size);
    }
    return payload.empty();
  }

  bool read_quantizers(Bytes payload) {
    while (!payload.empty()) {
      const int is_wide = payload[0] >> 4;
      const int slot = payload[0] & 15;
      const size_t size = is_wide ? 2 * kBlockSize : kBlockSize;
      if (is_wide > 1 || slot >= kTableSlots || size >= payload.size()) return false;
      quantizers_[slot] = payload.subspan(1, size);
      payload = payload.subspan(1 + size);
    }
    return true;
  }

  bool copy_tables(size_t index, uint8_t huffman_slots, Component& component) const {
    const int dc_slot = huffman_slots >> 4;
    const int ac_slot = huffman_slots & 15;
    if (std::max({dc_slot, ac_slot, quantizer_slots_[index]}) >= kTableSlots) return false;
    const Bytes dc = dc_tables_[dc_slot];
    const Bytes ac = ac_tables_[ac_slot];
    const Bytes quantizers = quantizers_[quantizer_slots_[index]];
    if (dc.empty() || ac.empty() || quantizers.empty()) return false;
    std::memcpy(&component.dc, dc.data(), dc.size());
    std::memcpy(&component.ac, ac.data(), ac.size());
    const bool is_wide = quantizers.size() > kBlockSize;
    for (size_t k = 0; k < kBlockSize; ++k) {
      component.quantizers[k] = is_wide ? read_u16(quantizers, 2 * k) : quantizers[k];
    }
    return true;
  }

  // libjpeg's guess at the colour space, where it is sure of it.
  bool is_ycbcr() const {
    if (ids_[0] == ids_[1] || ids_[0] == ids_[2] || ids_[1] == ids_[2]) return false;
    if (is_jfif_) return true;
    if (adobe_transform_) return adobe_transform_ == 1;
    return ids_ != std::array<uint8_t, kMaxComponents>{'R', 'G', 'B'};
  }

  Frame frame_{};
  std::array<uint8_t, kMaxComponents> ids_{};
  std::array<int, kMaxComponents> quantizer_slots_{};
  std::array<Bytes, kTableSlots> dc_tables_, ac_tables_, quantizers_;
  bool is_jfif_ = false;
  std::optional<uint8_t> adobe_transform_;
};

}  // namespace

std::optional<Header> parse_header(Bytes file) {
  if (file.size() < 2 || file[0] != kMarkerPrefix || file[1] != kStartOfImage) return {};
  Parser parser;
  for (size_t at = 2; file.size() - at >= 4 && file[at] == kMarkerPrefix;) {
    const uint8_t marker = file[at + 1];
    const size_t length = read_u16(file, at + 2);
    if (length < 2 || length > file.size() - at - 2) break;
    const Bytes payload = file.subspan(at + 4, length - 2);
    at += 2 + length;
    if (marker == kStartOfScan) {
      Header header{.scan_offset = at};
      if (parser.read_scan(payload, header)) return header;
      break;
    }
    if (!parser.read_segment(marker, payload)) break;
  }
  return {};
}

}  // namespace loaderd::jpeg
