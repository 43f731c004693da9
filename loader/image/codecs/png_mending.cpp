#include "loader/image/codecs/png_mending.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>

#include "loader/image/codecs/png_chunks.hpp"

namespace loaderd {
namespace {

struct Pass {
  uint64_t left, top, column_step, row_step;
};
constexpr std::array<Pass, 1> kOnePass{{{0, 0, 1, 1}}};
constexpr std::array<Pass, 7> kInterlacedPasses{{{0, 0, 8, 8},
                                                 {4, 0, 8, 8},
                                                 {0, 4, 4, 8},
                                                 {2, 0, 4, 4},
                                                 {0, 2, 2, 4},
                                                 {1, 0, 2, 2},
                                                 {0, 1, 1, 2}}};

// Each row has its filter's number before it, and filter 0 with zeros is a blank row.
std::vector<uint8_t> unpack_whole_rows(Bytes packed, const PngLayout& layout) {
  z_stream stream{.next_in = packed.data(), .avail_in = static_cast<uInt>(packed.size())};
  if (inflateInit(&stream) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);
  constexpr uint8_t kLastFilter = 4;
  std::vector<uint8_t> rows;
  bool is_sound = true;
  for (const Pass& pass : layout.interlaced ? std::span<const Pass>(kInterlacedPasses) : kOnePass) {
    if (pass.left >= layout.width) continue;
    const uint64_t columns = (layout.width - pass.left + pass.column_step - 1) / pass.column_step;
    const size_t bytes = 1 + (columns * layout.pixel_bits + 7) / 8;
    for (uint64_t y = pass.top; y < layout.height; y += pass.row_step) {
      rows.resize(rows.size() + bytes);
      if (!is_sound) continue;
      const std::span row = std::span(rows).last(bytes);
      stream.next_out = row.data();
      stream.avail_out = bytes;
      inflate(&stream, Z_NO_FLUSH);
      is_sound = stream.avail_out == 0 && row.front() <= kLastFilter;
      if (!is_sound) std::ranges::fill(row, 0);
    }
  }
  return rows;
}

void append_chunk(std::string_view type, Bytes data, std::vector<uint8_t>& file) {
  const auto append_number = [&](uint32_t number) {
    for (const int shift : {24, 16, 8, 0}) file.push_back(number >> shift);
  };
  append_number(data.size());
  const size_t start = file.size();
  file.append_range(bytes_of(type));
  file.append_range(data);
  append_number(crc32_z(0, &file[start], file.size() - start));
}

}  // namespace

std::vector<uint8_t> mend_png(Bytes file, const PngLayout& layout) {
  std::vector<uint8_t> mended(std::from_range, file.first(kPngSignatureBytes));
  std::vector<uint8_t> packed;
  Bytes rest = file.subspan(kPngSignatureBytes);
  for_each_png_chunk(file, [&](const PngChunk& chunk) {
    if (chunk.type == "IHDR" || chunk.type == "PLTE") append_chunk(chunk.type, chunk.data, mended);
    if (chunk.type == "IDAT") packed.append_range(chunk.data);
    rest = rest.subspan(kPngFrameBytes + chunk.data.size());
  });
  if (rest.size() > 8 && text_of(rest.subspan(4, 4)) == "IDAT")
    packed.append_range(rest.subspan(8));

  const std::vector<uint8_t> rows = unpack_whole_rows(packed, layout);
  uLongf bytes = compressBound(rows.size());
  packed.resize(bytes);
  if (compress2(packed.data(), &bytes, rows.data(), rows.size(), Z_BEST_SPEED) != Z_OK) {
    throw std::bad_alloc();
  }
  append_chunk("IDAT", {packed.data(), bytes}, mended);
  append_chunk("IEND", {}, mended);
  return mended;
}

}  // namespace loaderd
