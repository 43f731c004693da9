core_sources += files('balance.cpp', 'composite.cpp', 'mix.cpp')
