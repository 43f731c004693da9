subdir('jpeg')

test_sources += files()
