subdir('codecs')
subdir('pixels')

core_sources += files('error.cpp')
core_dependencies += [
  dependency('fmt'),
  # The AVX3_DL target brings the byte permutes of Ice Lake and Zen 4.
  declare_dependency(dependencies: dependency('libhwy'), compile_args: '-DHWY_WANT_AVX3_DL'),
]
