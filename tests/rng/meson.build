test_sources += files('permutation_test.cpp', 'stream_test.cpp')
