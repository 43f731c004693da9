#pragma once

#include <cstdio>  // jpeglib.h needs FILE

#include <jpeglib.h>

#include "loader/base/bytes.hpp"

namespace loaderd::jpeg {

// Each scan may visit every block, for a few bytes of file. Encoders write about ten.
inline constexpr int kMaxScans = 100;

// libjpeg's state for one file, with its errors thrown as ours. It is never reused, because libjpeg
// would lend one file's tables to the next that lacks them.
class Decompressor {
 public:
  explicit Decompressor(Bytes file);
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() { jpeg_destroy_decompress(&state_); }

  jpeg_decompress_struct& state() { return state_; }
  Bytes unread() const { return {state_.src->next_input_byte, state_.src->bytes_in_buffer}; }

  // What libjpeg has only warned of so far.
  bool passed_end_of_file() const { return passed_end_of_file_; }
  bool lacked_scan_data() const { return lacked_scan_data_; }

 private:
  static void note_warning(j_common_ptr common, int level);

  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  bool passed_end_of_file_ = false;
  bool lacked_scan_data_ = false;
};

[[noreturn]] void fail_as_truncated();

}  // namespace loaderd::jpeg
