core_sources += files('horizontal_pass.cpp', 'image.cpp', 'plain.cpp', 'side_taps.cpp',
                      'simd.cpp', 'tensor_format.cpp', 'tensor_writer.cpp', 'transpose.cpp',
                      'vertical_pass.cpp', 'warper.cpp')
# Changes no result, and lets the compiler vectorise the branches of the filters' curves.
core_dependencies += declare_dependency(compile_args: '-fno-trapping-math')
