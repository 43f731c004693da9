test_sources += files('plain_test.cpp', 'simd_test.cpp', 'warper_test.cpp')
