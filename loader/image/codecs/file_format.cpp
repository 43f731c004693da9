#include "loader/image/codecs/file_format.hpp"

#include <algorithm>
#include <cctype>

#include "loader/base/error.hpp"
#include "loader/base/joined.hpp"

namespace loaderd {
namespace {

using namespace std::string_view_literals;

template <class Meaning>
struct Signature {
  std::string_view pattern;  // '?' stands for any byte
  Meaning meaning;

  bool matches(std::string_view file) const {
    return file.size() >= pattern.size() &&
           std::equal(pattern.begin(), pattern.end(), file.begin(),
                      [](char wanted, char found) { return wanted == '?' || wanted == found; });
  }
};

constexpr Signature<FileFormat> kReadable[] = {
    {"\xFF\xD8\xFF", FileFormat::jpeg},
    {"\x89PNG\r\n\x1A\n", FileFormat::png},
    {"RIFF????WEBP", FileFormat::webp},
    {"BM??????????????\0\0"sv, FileFormat::bmp},
    {"P1", FileFormat::pnm},
    {"P2", FileFormat::pnm},
    {"P3", FileFormat::pnm},
    {"P4", FileFormat::pnm},
    {"P5", FileFormat::pnm},
    {"P6", FileFormat::pnm},
    {"Pf", FileFormat::pnm},
    {"II*\0"sv, FileFormat::tiff},
    {"II+\0"sv, FileFormat::tiff},
    {"MM\0*"sv, FileFormat::tiff},
    {"MM\0+"sv, FileFormat::tiff},
};
constexpr std::string_view kReadableNames = "JPEG, PNG, WebP, BMP, PNM and TIFF";

// What turns up under an image's name.
constexpr Signature<std::string_view> kUnreadable[] = {
    {"GIF8", "a GIF image"},
    {"????ftypavi", "an AVIF image"},
    {"????ftyphe", "a HEIC image"},
    {"????ftypmif1", "a HEIF image"},
    {"????ftypmsf1", "a HEIF image"},
    {"????ftyp", "an MP4 or QuickTime video"},
    {"\xFF\x0A", "a JPEG XL image"},
    {"????JXL ", "a JPEG XL image"},
    {"????jP  ", "a JPEG 2000 image"},
    {"\xFF\x4F\xFF\x51", "a JPEG 2000 image"},
    {"P7\n", "a PAM image"},
    {"8BPS", "a Photoshop document"},
    {"\x76\x2F\x31\x01", "an OpenEXR image"},
    {"\0\0\1\0"sv, "a Windows icon"},
    {"%PDF", "a PDF document"},
    {"PK\3\4", "a ZIP archive"},
    {"\x1F\x8B", "gzip data"},
    {"\x93NUMPY", "a NumPy array"},
    {"\0\5\x16\7"sv, "AppleDouble metadata from macOS"},
    {"version https://git-lfs", "a Git LFS pointer (run `git lfs pull`)"},
};

constexpr Signature<std::string_view> kMarkup[] = {
    {"<svg", "an SVG drawing"},
    {"<!doctype html", "an HTML page"},
    {"<html", "an HTML page"},
    {"<?xml", "an XML document"},
};

std::string describe(std::string_view file) {
  for (const auto& signature : kUnreadable) {
    if (signature.matches(file)) return std::string(signature.meaning);
  }
  std::string start(file.substr(0, 256));
  for (char& letter : start) letter = std::tolower(static_cast<unsigned char>(letter));
  for (const auto& [tag, meaning] : kMarkup) {
    if (start.contains(tag)) return std::string(meaning);
  }
  const auto in_hex = [](uint8_t byte) { return formatted("{:02x}", byte); };
  return formatted("in no known format (it starts with {})",
                   joined(bytes_of(file.substr(0, 8)) | std::views::transform(in_hex), " "));
}

}  // namespace

FileFormat identify_format(Bytes file) {
  if (file.empty()) fail(ErrorKind::data, "the file is empty");
  for (const auto& signature : kReadable) {
    if (signature.matches(text_of(file))) return signature.meaning;
  }
  fail(ErrorKind::data, "the file is {}; only {} images can be read", describe(text_of(file)),
       kReadableNames);
}

}  // namespace loaderd
