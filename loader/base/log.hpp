#pragma once

#include <format>
#include <string_view>

namespace loaderd::log {

enum class Level { info, warning };

// Writes to stderr if LOADERD_LOG (default: warning) lets it through. For the trainer's process.
void write(Level level, std::string_view format, std::format_args arguments);

template <class... Arguments>
void info(std::format_string<const Arguments&...> format, const Arguments&... arguments) {
  write(Level::info, format.get(), std::make_format_args(arguments...));
}

template <class... Arguments>
void warning(std::format_string<const Arguments&...> format, const Arguments&... arguments) {
  write(Level::warning, format.get(), std::make_format_args(arguments...));
}

}  // namespace loaderd::log
