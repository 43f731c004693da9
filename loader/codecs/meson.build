subdir('jpeg')

core_sources += files('decoder.cpp', 'file_format.cpp', 'png.cpp', 'raster.cpp')
core_dependencies += dependency('spng')
