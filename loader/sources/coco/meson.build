core_sources += files('file.cpp', 'source.cpp')
