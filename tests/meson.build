test_main = files('support/main.cpp')
test_sources = [test_main, files('loader/base/decimal_test.cpp', 'support/files.cpp')]
test_dependencies = [core]
# Under Clang, doctest includes <ciso646>, which has a #warning that it is no longer standard.
doctest_arguments = ['-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS', '-Wno-cpp']
subdir('extending')
subdir('gpu')
subdir('loader/image/codecs')
subdir('loader/image/ops')
subdir('loader/image/pixels')
subdir('loader/plan')
subdir('rng')
subdir('shm')
subdir('workers')

unit_tests = executable('unit-tests', test_sources,
  cpp_args: ['-DLOADERD_SOURCE_DIR="@0@"'.format(meson.project_source_root()), doctest_arguments],
  dependencies: test_dependencies,
  override_options: ['optimization=1'])
test('unit', unit_tests, depends: fake_device, timeout: 900)

subdir('bindings')
subdir('fuzz')
subdir('packaging')
