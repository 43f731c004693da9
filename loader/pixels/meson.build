core_sources += files('image.cpp')
