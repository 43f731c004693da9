#pragma once

#include <fmt/core.h>

#include <chrono>
#include <stdexcept>
#include <string>
#include <string_view>

namespace loaderd::cli {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Control characters become escapes, so that a file's name cannot move the cursor or start a line.
std::string printable(std::string_view text);

// Prints one line.
template <class... Arguments>
void say(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  fmt::print("{}\n", printable(fmt::format(format, std::forward<Arguments>(arguments)...)));
}

// Such as "1 worker" and "2 workers".
inline std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

inline std::string hex(uint64_t hash) { return fmt::format("{:016x}", hash); }

// A line on stderr that is redrawn and in the end wiped. It draws only on a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(std::string title);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { wipe(); }

  void show(double fraction);
  void wipe();

 private:
  std::string title_;
  bool on_terminal_;
  bool drawn_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_draw_;
};

}  // namespace loaderd::cli
