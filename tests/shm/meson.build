test_sources += files('segment_test.cpp')

# Built from so little that every build can afford to run it under ThreadSanitizer.
sanitized = get_option('b_sanitize') not in ['none', '', []]
thread_sanitizer = sanitized ? [] : ['-fsanitize=thread']
test('ring', executable('ring-test', 'ring_test.cpp', shm_sources,
  include_directories: root_include,
  cpp_args: thread_sanitizer,
  link_args: thread_sanitizer,
  dependencies: dependency('threads')), timeout: 120)
