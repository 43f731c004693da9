# Not installed. Tests load it in place of the CUDA module.
fake_device = shared_library('loaderd-fake-cuda', 'fake/device.cpp', 'fake/kernels.cpp',
  include_directories: root_include,
  gnu_symbol_visibility: 'inlineshidden')
configure_file(output: 'fake_path.hpp',
  configuration: {'LOADERD_FAKE_MODULE': '"@0@"'.format(fake_device.full_path())})

test_sources += files('kernels_test.cpp')
