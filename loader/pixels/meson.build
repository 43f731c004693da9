core_sources += files('image.cpp', 'plain.cpp', 'simd.cpp', 'tensor_format.cpp', 'warper.cpp')
