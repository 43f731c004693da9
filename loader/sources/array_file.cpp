#include "loader/sources/array_file.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <memory>

#include "loader/base/error.hpp"
#include "loader/base/text.hpp"
#include "loader/sample/npy_header.hpp"

namespace loaderd {
namespace {

Bytes gunzip(Bytes file, Scratch<uint8_t>& unpacked) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)>
      decompressor(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  for (uint64_t room = 8 * file.size();; room *= 2) {
    room = std::min(room, kMaxArrayBytes);
    size_t length = 0;
    const libdeflate_result result = libdeflate_gzip_decompress(
        decompressor.get(), file.data(), file.size(), unpacked.reserve(room), room, &length);
    if (result == LIBDEFLATE_SUCCESS) return {unpacked.data(), length};
    if (result != LIBDEFLATE_INSUFFICIENT_SPACE)
      fail(ErrorKind::data, "its gzip data is damaged or cut short");
    if (room == kMaxArrayBytes)
      fail(ErrorKind::data, "it unpacks to more than the limit of {} GiB", kMaxArrayBytes >> 30);
  }
}

StoredArray parse_npy(Bytes file) {
  const NpyFile npy = NpyFile::parse(file);
  const std::string_view type = npy.type;
  if (type.size() != 3 || (type[1] != 'u' && type[1] != 'i') ||
      !std::string_view("1248").contains(type[2])) {
    fail(ErrorKind::data, "its elements are of the type {}, and not whole numbers",
         in_quotes(type));
  }
  if (npy.fortran_order)
    fail(ErrorKind::data, "it is in Fortran's order; save numpy.ascontiguousarray of it");
  return {{npy.shape.begin(), npy.shape.end()},
          static_cast<size_t>(type[2] - '0'),
          type[1] == 'i',
          type[0] == '>',
          npy.data};
}

StoredArray parse_idx(Bytes file) {
  constexpr size_t kWordBytes = 4;
  constexpr std::array<uint8_t, 4> kTypes{0x08, 0x09, 0x0B, 0x0C};
  if (file.size() < kWordBytes || file[0] != 0 || file[1] != 0 ||
      !std::ranges::contains(kTypes, file[2]) || file.size() < kWordBytes * (1 + file[3])) {
    fail(ErrorKind::data, "it is neither a .npy file nor an idx file of whole numbers");
  }
  const StoredArray sides{{}, kWordBytes, false, true, file.subspan(kWordBytes)};
  StoredArray array{{},
                    file[2] == 0x0C   ? 4U
                    : file[2] == 0x0B ? 2U
                                      : 1U,
                    file[2] != 0x08,
                    true,
                    file.subspan(kWordBytes * (1 + file[3]))};
  while (array.shape.size() < file[3]) array.shape.push_back(sides.at(array.shape.size()));
  return array;
}

}  // namespace

StoredArray StoredArray::parse(Bytes file, Scratch<uint8_t>& unpacked) {
  if (text_of(file).starts_with("\x1F\x8B")) file = gunzip(file, unpacked);
  StoredArray array = NpyFile::begins(file) ? parse_npy(file) : parse_idx(file);
  uint64_t bytes = array.element_bytes;
  bool overflows = false;
  for (const int64_t side : array.shape)
    overflows |= side < 0 || __builtin_mul_overflow(bytes, side, &bytes);
  if (overflows || bytes != array.data.size()) {
    fail(ErrorKind::data, "it has {} bytes of data, which is not what its shape {} takes",
         array.data.size(), array.shape);
  }
  return array;
}

int64_t StoredArray::at(size_t number) const {
  uint64_t bits = 0;
  for (size_t byte = 0; byte < element_bytes; ++byte) {
    bits = bits << 8 |
           data[number * element_bytes + (is_big_endian ? byte : element_bytes - 1 - byte)];
  }
  const size_t unused = 64 - 8 * element_bytes;
  return is_signed ? static_cast<int64_t>(bits << unused) >> unused : static_cast<int64_t>(bits);
}

}  // namespace loaderd
