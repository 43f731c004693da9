#include "loader/shards/unpack.hpp"

#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

#include "loader/hash.hpp"

namespace loaderd::shards {
namespace {

using namespace std::string_view_literals;

constexpr const char* kCopyExtension = "shard";
constexpr uint64_t kChunkBytes = 256 << 10;
constexpr uint64_t kIdentifyingBytes = 16 << 10;
constexpr int kGzipOrZlib = MAX_WBITS + 32;

bool is_deflated(std::string_view head) {
  for (const auto& [magic, name] : {std::pair{"\x28\xb5\x2f\xfd"sv, "zstd"},
                                    {"\xfd\x37zXZ"sv, "xz"},
                                    {"BZh"sv, "bzip2"},
                                    {"PK\x03\x04"sv, "zip"}}) {
    if (head.starts_with(magic)) {
      fail(ErrorKind::data, "it is compressed with {}, and only gzip is read; unpack it", name);
    }
  }
  return std::ranges::any_of(std::array{"\x1f\x8b\x08"sv, "x\x01"sv, "x^"sv, "x\x9c"sv, "x\xda"sv},
                             [&](std::string_view magic) { return head.starts_with(magic); });
}

// A stream ends in a checksum of all that it holds, so its length and its ends identify it. Unlike
// a path, this finds the copy again after the data is moved, and lets no copy be written over.
uint64_t identify(const File& file) {
  Scratch<uint8_t> buffer;
  const uint64_t size = file.size();
  const uint64_t bytes = std::min(size, kIdentifyingBytes);
  Hash hash;
  hash.add(size).add(file.read(0, bytes, buffer));
  return hash.add(file.read(size - bytes, bytes, buffer)).value();
}

void inflate_into(Draft& copy, Scanner& packed) {
  z_stream stream{};
  if (inflateInit2(&stream, kGzipOrZlib) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);
  std::vector<uint8_t> output(kChunkBytes);
  int status = Z_OK;
  for (uint64_t offset = 0; offset < packed.size(); offset += kChunkBytes) {
    const Bytes input = packed.read({offset, std::min(kChunkBytes, packed.size() - offset)});
    stream.next_in = input.data();
    stream.avail_in = input.size();
    while (stream.avail_in > 0) {
      if (status == Z_STREAM_END && *stream.next_in == 0) {  // `tar z` pads a pipe with zeros
        ++stream.next_in;
        --stream.avail_in;
        continue;
      }
      if (status == Z_STREAM_END) inflateReset(&stream);  // another member follows
      stream.next_out = output.data();
      stream.avail_out = output.size();
      status = inflate(&stream, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END) {
        fail(ErrorKind::data, "its compressed data is damaged before byte {}: {}",
             offset + input.size() - stream.avail_in,
             stream.msg != nullptr ? stream.msg : zError(status));
      }
      copy.write({output.data(), stream.next_out});
    }
  }
  if (status != Z_STREAM_END) {
    fail(ErrorKind::data, "its compressed data is cut short at byte {}", packed.size());
  }
}

}  // namespace

std::optional<std::string> unpacked_path(const std::string& path, const Format& format,
                                         const Cache& cache, const Attempt& attempt) {
  const File file(path);
  Scanner packed(file, attempt.fraction_done);
  const Bytes head = packed.read({0, std::min(packed.size(), Format::kHeadBytes)});
  if (format.recognises(head) || !is_deflated(text_of(head))) return path;

  const uint64_t key = identify(file);
  std::string copy_path = cache.path(key, kCopyExtension);
  const auto is_made = [&] { return access(copy_path.c_str(), R_OK) == 0; };
  if (is_made()) return copy_path;
  const Claim claim(cache, key, attempt.wait);
  if (claim.refused()) return std::nullopt;
  if (is_made()) return copy_path;
  try {
    Draft copy(claim, kCopyExtension, packed.size());
    inflate_into(copy, packed);
    copy.sync();
    copy.commit();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::resource) throw;
    fail(error.kind(), "it is compressed and has to be unpacked: {}", error.what());
  }
  return copy_path;
}

}  // namespace loaderd::shards
