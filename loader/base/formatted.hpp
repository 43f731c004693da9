#pragma once

#include <format>
#include <string>
#include <string_view>

namespace loaderd {

std::string format_arguments(std::string_view format, std::format_args arguments);

// std::format, with its machinery compiled once: each file that calls std::format itself takes
// seconds longer to build.
template <class... Arguments>
std::string formatted(std::format_string<const Arguments&...> format,
                      const Arguments&... arguments) {
  return format_arguments(format.get(), std::make_format_args(arguments...));
}

}  // namespace loaderd
