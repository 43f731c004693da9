#include "loader/image/codecs/jpeg/scan.hpp"

#include "loader/image/codecs/jpeg/markers.hpp"

namespace loaderd::jpeg {
namespace {

constexpr std::array<uint8_t, Scan::kGapBits / 8> kGap{0, 0, 0, 0, 0, 1};
// Keeps the numbers of bits within 31 bits.
constexpr size_t kMaxScanBytes = size_t{1} << 27;

}  // namespace

bool Scan::load(const Kernels& kernels, const Frame& frame, Bytes bytes) {
  const size_t intervals =
      frame.restart_interval == 0 ? 1 : (frame.mcus() - 1) / frame.restart_interval + 1;
  const size_t most_bytes = bytes.size() + intervals * kGap.size();
  if (2 * intervals > bytes.size() || most_bytes > kMaxScanBytes) return false;
  const uint8_t* const end = bytes.data() + bytes.size();
  Progress at{bytes.data(), bytes_.reserve(most_bytes + kKernelSlack)};
  gaps_.clear();
  for (size_t interval = 0; interval < intervals; ++interval) {
    at = kernels.unstuff(at, end);
    while (at.input < end && *at.input == kMarkerPrefix) ++at.input;
    const uint8_t marker = interval + 1 < intervals ? restart_marker(interval) : +kEndOfImage;
    if (at.input == end || *at.input != marker) return false;
    ++at.input;
    gaps_.push_back(8 * (at.output - bytes_.data()));
    at.output = std::copy(kGap.begin(), kGap.end(), at.output);
  }
  std::fill_n(at.output, kKernelSlack, 0);
  return true;
}

}  // namespace loaderd::jpeg
