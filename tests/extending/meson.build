test_sources += files('center_square.cpp', 'extending_test.cpp', 'parcels.cpp')
