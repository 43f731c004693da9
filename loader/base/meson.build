core_sources += files(
  'error.cpp',
  'formatted.cpp',
  'hash.cpp',
  'index.cpp',
  'interruption.cpp',
  'log.cpp',
  'report.cpp',
  'text.cpp',
  'value.cpp',
)
configure_file(input: 'version.hpp.in', output: 'version.hpp',
               configuration: {'version': meson.project_version()})
core_dependencies += [dependency('nlohmann_json'), dependency('spdlog')]
