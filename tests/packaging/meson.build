# The tests build the examples against an installation. These targets tell clang-tidy their flags.
examples = meson.project_source_root() / 'examples'
standards = ['c_std=c99', 'cpp_std=c++20']
foreach source : ['c/callback.c', 'c/epochs.c', 'cpp/resume.cpp']
  executable(source.underscorify(), examples / source, dependencies: api,
             override_options: standards, build_by_default: false)
endforeach
mpi = dependency('mpi', language: 'cpp', required: false, disabler: true, include_type: 'system')
executable('mpi_data_parallel', examples / 'mpi/data_parallel.cpp', dependencies: [api, mpi],
           override_options: standards, build_by_default: false)
