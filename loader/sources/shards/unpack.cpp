#include "loader/sources/shards/unpack.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <generator>

#include "loader/base/byte_order.hpp"
#include "loader/sources/shards/finding.hpp"
#include "loader/storage/errors.hpp"

namespace loaderd::shards {
namespace {

using namespace std::string_view_literals;

constexpr const char* kCopyExtension = "shard";
constexpr uint64_t kChunkBytes = 32 << 10;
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

// Of all the file's bytes. Absent if another process is reading them.
std::optional<uint64_t> hash_of(const Object& file, const Cache& cache, const Attempt& attempt) {
  const auto finding = find_once(file, "hash", cache, attempt, [&](uint64_t) {
    std::atomic<float> unshown = 0;
    Scanner scanner(file, unshown);
    Hash hash;
    for (uint64_t offset = 0; offset < scanner.size(); offset += kChunkBytes) {
      hash.add(scanner.read({offset, std::min(kChunkBytes, scanner.size() - offset)}));
    }
    const uint64_t value = hash.value();
    return std::vector(std::from_range, bytes_of(std::span(&value, 1)));
  });
  return finding.transform([](const Finding& found) { return load<uint64_t>(found.bytes.data()); });
}

// The unpacked bytes, a piece at a time.
std::generator<Bytes> inflated(Scanner& packed) {
  z_stream stream{};
  if (inflateInit2(&stream, kGzipOrZlib) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);
  std::vector<uint8_t> output(kChunkBytes);
  int status = Z_OK;
  uint64_t padding = 0;
  for (uint64_t offset = 0; offset < packed.size(); offset += kChunkBytes) {
    const Bytes input = packed.read({offset, std::min(kChunkBytes, packed.size() - offset)});
    stream.next_in = input.data();
    stream.avail_in = input.size();
    while (stream.avail_in > 0) {
      // `tar z` pads a pipe with zeros.
      if (status == Z_STREAM_END && *stream.next_in == 0 && ++padding <= kMaxPaddingBytes) {
        ++stream.next_in;
        --stream.avail_in;
        continue;
      }
      padding = 0;
      if (status == Z_STREAM_END) inflateReset(&stream);  // another member follows
      stream.next_out = output.data();
      stream.avail_out = output.size();
      status = inflate(&stream, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END) {
        fail(ErrorKind::data, "its compressed data is damaged before byte {}: {}",
             offset + input.size() - stream.avail_in,
             stream.msg != nullptr ? stream.msg : zError(status));
      }
      co_yield Bytes(output.data(), stream.next_out);
    }
  }
  if (status != Z_STREAM_END) {
    fail(ErrorKind::data, "its compressed data is cut short at byte {}", packed.size());
  }
}

// Unpacks only its start. An empty shard is nothing, or a few zeros.
void require_shard_inside(Scanner& packed, const Format& format) {
  std::vector<uint8_t> start;
  const auto is_blank = [&] { return std::ranges::none_of(start, std::identity()); };
  for (const Bytes piece : inflated(packed)) {
    start.append_range(piece);
    if (start.size() >= Format::kHeadBytes && (start.size() > kMaxPaddingBytes || !is_blank()))
      break;
  }
  if (format.recognises(start) || (start.size() <= kMaxPaddingBytes && is_blank())) return;
  fail(ErrorKind::data, "it is compressed, and what it holds is not a {} file", format.name());
}

}  // namespace

std::optional<std::string> unpacked_path(const std::string& path, const Format& format,
                                         const Cache& cache, const Attempt& attempt) {
  const auto opened = open_object(path);
  const Object& file = *opened;
  Scanner packed(file, attempt.fraction_done);
  const Bytes head = packed.read({0, std::min(packed.size(), Format::kHeadBytes)});
  if (format.recognises(head) || !is_deflated(text_of(head))) return path;

  const uint64_t stamp = file.settled_stamp();
  require_shard_inside(packed, format);
  // Unlike a path, the hash finds the copy again after the data is moved.
  const std::optional<uint64_t> key = hash_of(file, cache, attempt);
  if (!key) return std::nullopt;
  std::string copy_path = cache.path(*key, kCopyExtension);
  // The key's entry is stamped with the hash that the copy had when it was made.
  const auto hash_of_copy = [&] {
    return hash_of(*open_object(copy_path), cache, {attempt.shard, true, attempt.fraction_done})
        .value_or(0);
  };
  const Claim claim(cache, *key, attempt.wait);
  if (claim.refused()) return std::nullopt;
  if (status_of(copy_path) && cache.load(*key, hash_of_copy())) return copy_path;
  try {
    Draft copy(claim, kCopyExtension, packed.size());
    for (const Bytes piece : inflated(packed)) copy.write(piece);
    require_unchanged(file, stamp);
    copy.sync();
    copy.commit();
    claim.store(hash_of_copy(), bytes_of(path));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::resource) throw;
    fail(error.kind(), "it is compressed and has to be unpacked: {}", error.what());
  }
  return copy_path;
}

}  // namespace loaderd::shards
