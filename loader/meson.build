subdir('clouds')
subdir('codecs')
subdir('lists')
subdir('mixtures')
subdir('ops')
subdir('pixels')
subdir('plan')
subdir('shards')
subdir('sources')

core_sources += files(
  'dataset.cpp',
  'error.cpp',
  'field.cpp',
  'formatted.cpp',
  'hash.cpp',
  'index.cpp',
  'interruption.cpp',
  'log.cpp',
  'report.cpp',
  'value.cpp',
)
core_dependencies += [
  dependency('nlohmann_json'),
  dependency('spdlog'),
  # The AVX3_DL target brings the byte permutes of Ice Lake and Zen 4.
  declare_dependency(dependencies: dependency('libhwy'), compile_args: '-DHWY_WANT_AVX3_DL'),
]
