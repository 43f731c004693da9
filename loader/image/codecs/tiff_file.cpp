#include "loader/image/codecs/tiff_file.hpp"

#include <algorithm>
#include <cstdio>

#include "loader/base/error.hpp"
#include "loader/image/pixels/geometry.hpp"

namespace loaderd {
namespace {

// Tells libtiff not to pass a message on to its global handler, which prints.
constexpr int kHandled = 1;

}  // namespace

TiffFile::TiffFile(Bytes file) : file_(file) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), record_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return kHandled; },
      nullptr);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kMaxPixels * sizeof(uint64_t));
  const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
  const auto close = [](thandle_t) { return 0; };
  const auto size = [](thandle_t self) -> toff_t {
    return static_cast<TiffFile*>(self)->file_.size();
  };
  handle_.reset(TIFFClientOpenExt("image", "r", this, read, write, seek, close, size, nullptr,
                                  nullptr, options.get()));
  check(handle_ != nullptr);
}

void TiffFile::check(bool succeeded) const {
  if (succeeded) return;
  if (read_past_end_) fail(ErrorKind::data, "the TIFF file is truncated");
  fail(ErrorKind::data, "the TIFF file is damaged, truncated or of an unsupported kind: {}",
       error_[0] ? error_.data() : "its pixels cannot be read");
}

tmsize_t TiffFile::read(thandle_t self, void* buffer, tmsize_t count) {
  TiffFile& tiff = *static_cast<TiffFile*>(self);
  const Bytes rest = tiff.file_.subspan(std::min<uint64_t>(tiff.position_, tiff.file_.size()));
  const auto taken = std::min<tmsize_t>(count, rest.size());
  std::copy_n(rest.data(), taken, static_cast<uint8_t*>(buffer));
  tiff.position_ += taken;
  tiff.read_past_end_ |= taken < count;
  return taken;
}

toff_t TiffFile::seek(thandle_t self, toff_t offset, int whence) {
  TiffFile& tiff = *static_cast<TiffFile*>(self);
  if (whence == SEEK_CUR) offset += tiff.position_;
  if (whence == SEEK_END) offset += tiff.file_.size();
  return tiff.position_ = offset;
}

int TiffFile::record_error(TIFF*, void* self, const char*, const char* format, va_list arguments) {
  auto& error = static_cast<TiffFile*>(self)->error_;
  std::vsnprintf(error.data(), error.size(), format, arguments);
  return kHandled;
}

}  // namespace loaderd
