#pragma once

#include <chrono>
#include <cstdio>
#include <format>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace loaderd::cli {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::string format_arguments(std::string_view format, std::format_args arguments);

// std::format, with its machinery compiled once and not in each file.
template <class... Arguments>
std::string formatted(std::format_string<const Arguments&...> format,
                      const Arguments&... arguments) {
  return format_arguments(format.get(), std::make_format_args(arguments...));
}

template <class... Arguments>
[[noreturn]] void fail(std::format_string<const Arguments&...> format,
                       const Arguments&... arguments) {
  throw std::runtime_error(formatted(format, arguments...));
}

// Throws if the stream takes no more.
void write_text(std::FILE* stream, std::string_view text);

// Control characters become escapes, so that a file's name cannot move the cursor or start a line.
std::string printable(std::string_view text);

// Prints one line.
template <class... Arguments>
void say(std::format_string<const Arguments&...> format, const Arguments&... arguments) {
  write_text(stdout, printable(formatted(format, arguments...)) + "\n");
}

// With commas between them.
std::string listed(const std::vector<std::string>& items);

// Such as "1 worker" and "2 workers".
inline std::string counted(uint64_t count, std::string_view noun) {
  return formatted("{} {}{}", count, noun, count == 1 ? "" : "s");
}

inline std::string hex(uint64_t hash) { return formatted("{:016x}", hash); }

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
