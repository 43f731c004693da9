#include "loader/image/codecs/exif.hpp"

#include <webp/demux.h>

#include <optional>

#include "loader/base/byte_order.hpp"
#include "loader/image/codecs/jpeg/markers.hpp"
#include "loader/image/codecs/png_chunks.hpp"

namespace loaderd {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kExifPrefix = "Exif\0\0"sv;

struct Metadata {
  std::string_view exif;
  std::string_view xmp;
};

Metadata find_in_jpeg(Bytes file) {
  constexpr uint8_t kMetadataSegment = 0xE1;
  Metadata found;
  for (size_t at = 2; at + 4 <= file.size();) {
    const uint8_t marker = file[at + 1];
    // Decoders pass over padding and stray bytes between segments.
    if (file[at] != jpeg::kMarkerPrefix || marker == jpeg::kMarkerPrefix ||
        marker == jpeg::kStuffedZero) {
      ++at;
      continue;
    }
    const size_t length = load<uint16_t>(&file[at + 2], std::endian::big);
    if (marker == jpeg::kStartOfScan || length < 2) break;
    const std::string_view data = text_of(file).substr(at + 4, length - 2);
    if (marker == kMetadataSegment) {
      if (data.starts_with(kExifPrefix) && found.exif.empty()) found.exif = data;
      if (data.starts_with("http://ns.adobe.com/xap/1.0/\0"sv)) found.xmp = data;
    }
    at += 2 + length;
  }
  return found;
}

Metadata find_in_png(Bytes file) {
  Metadata found;
  for_each_png_chunk(file, [&](const PngChunk& chunk) {
    const std::string_view data = text_of(chunk.data);
    if (chunk.type == "eXIf") found.exif = data;
    if (chunk.type == "iTXt" && data.starts_with("XML:com.adobe.xmp\0"sv)) found.xmp = data;
  });
  return found;
}

Metadata find_in_webp(Bytes file) {
  const WebPData data{file.data(), file.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> demuxer(WebPDemux(&data),
                                                                         WebPDemuxDelete);
  const auto chunk_named = [&](const char* name) {
    WebPChunkIterator found;
    if (!demuxer || !WebPDemuxGetChunk(demuxer.get(), name, 1, &found)) return std::string_view();
    const Bytes chunk(found.chunk.bytes, found.chunk.size);  // inside `file`
    WebPDemuxReleaseChunkIterator(&found);
    return text_of(chunk);
  };
  return {chunk_named("EXIF"), chunk_named("XMP ")};
}

// EXIF data is a TIFF header and directories of 12-byte entries: tag, type, count and value.
std::optional<uint32_t> tag_in_exif(std::string_view exif) {
  constexpr uint32_t kOrientationTag = 0x112;
  constexpr uint32_t kLongType = 4;
  constexpr size_t kEntryBytes = 12;
  while (exif.starts_with(kExifPrefix)) exif.remove_prefix(kExifPrefix.size());
  if (!exif.starts_with("II") && !exif.starts_with("MM")) return std::nullopt;
  const std::endian order = exif[0] == 'M' ? std::endian::big : std::endian::little;
  const auto number = [&](size_t offset, int count) -> uint32_t {
    if (offset + count > exif.size()) return 0;
    const uint8_t* start = &bytes_of(exif)[offset];
    return count == 2 ? load<uint16_t>(start, order) : load<uint32_t>(start, order);
  };
  const size_t directory = number(4, 4);
  for (size_t index = 0; index < number(directory, 2); ++index) {
    const size_t entry = directory + 2 + index * kEntryBytes;
    if (number(entry, 2) != kOrientationTag) continue;
    return number(entry + 8, number(entry + 2, 2) == kLongType ? 4 : 2);
  }
  return std::nullopt;
}

uint32_t tag_in_xmp(std::string_view xmp) {
  for (const std::string_view name : {"tiff:Orientation=\""sv, "tiff:Orientation>"sv}) {
    const size_t at = xmp.find(name);
    if (at != std::string_view::npos && at + name.size() < xmp.size())
      return xmp[at + name.size()] - '0';
  }
  return 0;
}

}  // namespace

Orientation read_exif_orientation(Bytes file, FileFormat format) {
  Metadata found;
  if (format == FileFormat::jpeg) found = find_in_jpeg(file);
  if (format == FileFormat::png) found = find_in_png(file);
  if (format == FileFormat::webp) found = find_in_webp(file);
  const std::optional<uint32_t> tag = tag_in_exif(found.exif);
  return Orientation::from_tag(tag ? *tag : tag_in_xmp(found.xmp));
}

}  // namespace loaderd
