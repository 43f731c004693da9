# These see only the public interface, and use the built library and its coordinator.
test('api', executable('api-tests',
  'c/device_test.cpp',
  'c/misuse_test.cpp',
  'c/process_test.cpp',
  'cpp/loader_test.cpp',
  'support.cpp',
  objects: unit_tests.extract_objects(test_main),
  cpp_args: [doctest_arguments, '-DLOADERD_SANITIZED=' + sanitized.to_string()],
  include_directories: root_include,
  dependencies: api,
  link_with: fake_device,
  override_options: ['optimization=0']), depends: product, timeout: 300)
