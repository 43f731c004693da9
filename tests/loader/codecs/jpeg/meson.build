test_sources += files('encoder.cpp', 'lanes_test.cpp', 'libjpeg_test.cpp', 'support.cpp')
