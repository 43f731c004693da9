#include "terminal.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <ranges>
#include <utility>

namespace loaderd::cli {

std::string format_arguments(std::string_view format, std::format_args arguments) {
  return std::vformat(format, arguments);
}

void write_text(std::FILE* stream, std::string_view text) {
  // std::print would report a closed stream as "Permission denied".
  if (std::fwrite(text.data(), 1, text.size(), stream) < text.size()) {
    fail("cannot write to file: {}", std::strerror(errno));
  }
}

std::string printable(std::string_view text) {
  std::string shown;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<uint8_t>(text[at]);
    const auto next = static_cast<uint8_t>(at + 1 < text.size() ? text[at + 1] : 0);
    if (byte < 0x20 || byte == 0x7F) {
      shown += formatted("\\x{:02x}", byte);
    } else if (byte == 0xC2 && next >= 0x80 && next < 0xA0) {  // the C1 controls, in UTF-8
      shown += formatted("\\x{:02x}", next);
      ++at;
    } else {
      shown += text[at];
    }
  }
  return shown;
}

std::string listed(const std::vector<std::string>& items) {
  return items | std::views::join_with(std::string_view(", ")) | std::ranges::to<std::string>();
}

ProgressBar::ProgressBar(std::string title)
    : title_(std::move(title)), on_terminal_(isatty(STDERR_FILENO) == 1) {}

void ProgressBar::show(double fraction) {
  constexpr double kRedrawSeconds = 0.1;
  constexpr int kWidth = 30;
  if (!on_terminal_ || seconds_since(last_draw_) < kRedrawSeconds) return;
  last_draw_ = Clock::now();
  drawn_ = true;
  fraction = std::clamp(fraction, 0.001, 1.0);
  write_text(stderr, formatted("\r{} [{:<{}}] {:3.0f}%  {:.0f} s left\x1b[K", title_,
                               std::string(static_cast<size_t>(fraction * kWidth), '#'), kWidth,
                               100 * fraction, seconds_since(start_) * (1 - fraction) / fraction));
}

void ProgressBar::wipe() {
  if (std::exchange(drawn_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace loaderd::cli
