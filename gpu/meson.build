# What needs no CUDA. The rest is the module in cuda/.
core_sources += files('context.cpp', 'output.cpp', 'returns.cpp', 'self_check.cpp', 'stager.cpp',
                      'uploader.cpp')
core_dependencies += dependency('dl')
