#include "loader/image/codecs/jpeg/markers.hpp"

namespace loaderd::jpeg {

bool ends_cleanly(Bytes scan, bool has_restarts) {
  const uint8_t* const end = scan.data() + scan.size();
  size_t interval = 0;
  for (const uint8_t* at = scan.data(); end - at >= 2; ++at) {
    at = static_cast<const uint8_t*>(std::memchr(at, kMarkerPrefix, end - at - 1));
    if (at == nullptr) break;
    const uint8_t code = at[1];
    if (code == kStuffedZero || code == kMarkerPrefix) continue;
    if (!has_restarts || code != restart_marker(interval++)) return code == kEndOfImage;
  }
  return false;
}

}  // namespace loaderd::jpeg
