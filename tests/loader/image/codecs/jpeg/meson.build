test_sources += files('encoder.cpp', 'lanes_test.cpp', 'libjpeg_test.cpp', 'support.cpp',
                      'token_reader_test.cpp')
