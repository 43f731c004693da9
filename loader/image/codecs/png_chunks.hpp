#pragma once

#include "loader/base/byte_order.hpp"
#include "loader/base/bytes.hpp"

namespace loaderd {

inline constexpr size_t kPngSignatureBytes = 8;
inline constexpr size_t kPngFrameBytes = 12;  // a chunk's length, type and checksum

struct PngChunk {
  std::string_view type;
  Bytes data;
  uint32_t crc;  // of the type and the data, which follows it in the file
};

// Calls `visit` for each chunk of a PNG file, up to the last one or one that is cut short.
template <class Visit>
void for_each_png_chunk(Bytes file, Visit visit) {
  for (Bytes rest = file.subspan(kPngSignatureBytes); rest.size() >= kPngFrameBytes;) {
    const size_t length = load<uint32_t>(rest.data(), std::endian::big);
    const std::string_view type = text_of(rest.subspan(4, 4));
    if (length > rest.size() - kPngFrameBytes || type == "IEND") return;
    visit(PngChunk{type, rest.subspan(8, length),
                   load<uint32_t>(&rest[8 + length], std::endian::big)});
    rest = rest.subspan(kPngFrameBytes + length);
  }
}

}  // namespace loaderd
