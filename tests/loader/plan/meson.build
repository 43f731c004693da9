test_sources += files('cursor_test.cpp', 'sharding_test.cpp')
