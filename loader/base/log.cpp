#include "loader/base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <cstdlib>

#include "loader/base/formatted.hpp"

namespace loaderd::log {
namespace {

// Kept out of spdlog's registry, which belongs to the application.
spdlog::logger make_logger() {
  spdlog::logger logger("loaderd", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger.set_pattern("loaderd: %l: %v");
  logger.set_level(spdlog::level::warn);
  const char* name = std::getenv("LOADERD_LOG");
  if (name == nullptr || *name == '\0') return logger;
  const auto level = spdlog::level::from_str(name);
  if (level == spdlog::level::off && std::string_view(name) != "off") {
    logger.warn("LOADERD_LOG must be info, warning or off, not '{}'", name);
  } else {
    logger.set_level(level);
  }
  return logger;
}

}  // namespace

void write(Level level, std::string_view format, std::format_args arguments) {
  static spdlog::logger logger = make_logger();
  const auto severity = level == Level::info ? spdlog::level::info : spdlog::level::warn;
  if (logger.should_log(severity)) logger.log(severity, format_arguments(format, arguments));
}

}  // namespace loaderd::log
