subdir('jpeg')

core_sources += files()
