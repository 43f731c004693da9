#pragma once

#include <fmt/core.h>

namespace loaderd::log {

enum class Level { info, warning };

// Writes to stderr if LOADERD_LOG (default: warning) lets it through. For the trainer's process.
void write(Level level, fmt::string_view format, fmt::format_args arguments);

template <class... Arguments>
void info(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
  write(Level::info, format, fmt::make_format_args(arguments...));
}

template <class... Arguments>
void warning(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
  write(Level::warning, format, fmt::make_format_args(arguments...));
}

}  // namespace loaderd::log
