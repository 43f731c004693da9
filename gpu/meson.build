configure_file(input: 'version.hpp.in', output: 'version.hpp',
               configuration: {'version': meson.project_version()})

# What needs no CUDA. The rest is the module in cuda/.
core_sources += files('context.cpp', 'output.cpp', 'returns.cpp', 'self_check.cpp', 'stager.cpp',
                      'uploader.cpp')
core_dependencies += dependency('dl')
