core_sources += files('field.cpp', 'npy_header.cpp')
