core_sources += files('field.cpp')
