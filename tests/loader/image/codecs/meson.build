subdir('jpeg')

test_sources += files('decoder_test.cpp')
