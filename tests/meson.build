test_sources = files('support/main.cpp', 'support/files.cpp')
test_dependencies = [core]
subdir('loader/codecs')
subdir('loader/ops')
subdir('loader/pixels')

unit_tests = executable('unit-tests', test_sources,
  cpp_args: ['-DLOADERD_SOURCE_DIR="@0@"'.format(meson.project_source_root()),
             '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS'],
  dependencies: test_dependencies,
  override_options: ['optimization=1'])
test('unit', unit_tests, timeout: 900)
