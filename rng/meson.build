core_sources += files('distributions.cpp', 'normal_noise.cpp', 'permutation.cpp',
                      'portable_math.cpp', 'stream.cpp')
cpp.has_header('Random123/philox.h', required: true)
core_dependencies += [dependency('sleef'), dependency('libxxhash')]
