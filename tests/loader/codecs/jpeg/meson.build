test_sources += files('libjpeg_test.cpp', 'support.cpp')
