#include "loader/sample/npy_header.hpp"

#include "loader/base/byte_order.hpp"
#include "loader/base/error.hpp"
#include "loader/base/text.hpp"

namespace loaderd {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kLengthOffset = kMagic.size() + 2;
constexpr uint32_t kMaxHeaderBytes = 1 << 16;

[[noreturn]] void fail_to_parse(std::string_view header) {
  fail(ErrorKind::data, "its .npy header is damaged: {}", in_quotes(trim(header)));
}

// The header is a Python dict. Returns all that follows a key's colon.
std::string_view after_key(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == header.npos) fail_to_parse(header);
  return trim(header.substr(colon + 1));
}

std::string_view read_type(std::string_view header) {
  const std::string_view value = after_key(header, "descr");
  if (value.starts_with('[')) {
    fail(ErrorKind::data,
         "it holds a structured array; save a plain one of shape (points, 3 or more)");
  }
  const size_t end = value.empty() ? value.npos : value.find(value.front(), 1);
  if (end == value.npos) fail_to_parse(header);
  return value.substr(1, end - 1);
}

std::vector<uint64_t> read_shape(std::string_view header) {
  const std::string_view value = after_key(header, "shape");
  const size_t end = value.find(')');
  if (!value.starts_with('(') || end == value.npos) fail_to_parse(header);
  std::vector<uint64_t> shape;
  for (std::string_view item : split(value.substr(1, end - 1), ",")) {
    item = trim(item);
    if (item.empty()) continue;
    if (item.ends_with('L')) item.remove_suffix(1);  // Python 2's long integers
    const auto dimension = parse_whole_number(item);
    if (!dimension || *dimension < 0) fail_to_parse(header);
    shape.push_back(*dimension);
  }
  return shape;
}

}  // namespace

bool NpyFile::begins(Bytes file) { return text_of(file).starts_with(kMagic); }

NpyFile NpyFile::parse(Bytes file) {
  if (!begins(file) || file.size() < kLengthOffset + sizeof(uint32_t)) {
    fail(ErrorKind::data, "it is not a .npy file");
  }
  const int version = file[kMagic.size()];
  if (version < 1 || version > 3)
    fail(ErrorKind::data, "it has .npy version {}, not 1 to 3", version);
  const size_t length_bytes = version == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
  const uint8_t* stored = &file[kLengthOffset];
  const uint32_t length = version == 1 ? load<uint16_t>(stored) : load<uint32_t>(stored);
  const Bytes rest = file.subspan(kLengthOffset + length_bytes);
  const std::string_view header = text_of(rest).substr(0, length);
  if (length > rest.size() || length > kMaxHeaderBytes) fail_to_parse(header);

  const std::string_view order = after_key(header, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False")) fail_to_parse(header);
  return {read_type(header), order.starts_with("True"), read_shape(header), rest.subspan(length)};
}

}  // namespace loaderd
