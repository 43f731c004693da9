#include "loader/image/codecs/jpeg/decompressor.hpp"

#include <jerror.h>

#include <array>

#include "loader/base/error.hpp"

namespace loaderd::jpeg {
namespace {

const jpeg_decompress_struct& state_of(j_common_ptr common) {
  return *reinterpret_cast<j_decompress_ptr>(common);
}

Decompressor& owner_of(j_common_ptr common) {
  return *static_cast<Decompressor*>(common->client_data);
}

// The exception unwinds through libjpeg, whose frames own nothing: its memory is in pools.
[[noreturn]] void throw_libjpeg_error(j_common_ptr common) {
  if (owner_of(common).passed_end_of_file()) fail_as_truncated();
  const int code = common->err->msg_code;
  const int detail = common->err->msg_parm.i[0];
  if (code == JERR_SOF_UNSUPPORTED) {
    const bool lossless = detail % 4 == 3;
    fail(ErrorKind::data, "{} JPEG is not supported", lossless ? "lossless" : "hierarchical");
  }
  if (code == JERR_BAD_PRECISION) fail(ErrorKind::data, "{}-bit JPEG is not supported", detail);
  if (code == JERR_EMPTY_IMAGE && state_of(common).image_height == 0) {
    fail(ErrorKind::data, "a JPEG that leaves its height to a DNL marker is not supported");
  }
  if (code == JERR_OUT_OF_MEMORY) fail(ErrorKind::resource, "no memory to decode the JPEG");
  std::array<char, JMSG_LENGTH_MAX> message{};
  common->err->format_message(common, message.data());
  fail(ErrorKind::data, "cannot decode the JPEG: {}", message.data());
}

void limit_scans(j_common_ptr common) {
  if (state_of(common).input_scan_number > kMaxScans) {
    fail(ErrorKind::data, "the JPEG has more than {} scans", kMaxScans);
  }
}

}  // namespace

void fail_as_truncated() { fail(ErrorKind::data, "the JPEG is truncated"); }

Decompressor::Decompressor(Bytes file) {
  if (file.empty()) fail_as_truncated();
  state_.err = jpeg_std_error(&errors_);
  state_.client_data = this;
  errors_.error_exit = throw_libjpeg_error;
  errors_.emit_message = note_warning;
  jpeg_create_decompress(&state_);
  progress_.progress_monitor = limit_scans;
  state_.progress = &progress_;
  jpeg_mem_src(&state_, file.data(), file.size());
}

void Decompressor::note_warning(j_common_ptr common, int /*level*/) {
  Decompressor& self = owner_of(common);
  self.passed_end_of_file_ |= common->err->msg_code == JWRN_JPEG_EOF;
  self.lacked_scan_data_ |= common->err->msg_code == JWRN_HIT_MARKER;
}

}  // namespace loaderd::jpeg
