#pragma once

#include <tiffio.h>

#include <array>
#include <cstdarg>

#include "loader/base/bytes.hpp"

namespace loaderd {

// libtiff's handle on a file in memory. It prints nothing: errors come out through `check`.
class TiffFile {
 public:
  explicit TiffFile(Bytes file);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  TIFF* handle() const { return handle_.get(); }
  // Throws a data Error with libtiff's reason.
  void check(bool succeeded) const;

  // A tag's value, or the format's default for it, or zero.
  template <class Value>
  Value field(uint32_t tag) const {
    Value value{};
    TIFFGetFieldDefaulted(handle(), tag, &value);
    return value;
  }

 private:
  static tmsize_t read(thandle_t self, void* buffer, tmsize_t count);
  static toff_t seek(thandle_t self, toff_t offset, int whence);
  static int record_error(TIFF*, void* self, const char*, const char* format, va_list arguments);

  Bytes file_;
  uint64_t position_ = 0;
  bool read_past_end_ = false;
  std::array<char, 200> error_{};
  std::unique_ptr<TIFF, decltype(&TIFFClose)> handle_{nullptr, TIFFClose};
};

}  // namespace loaderd
