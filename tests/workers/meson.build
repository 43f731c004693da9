test_sources += files('protocol_test.cpp', 'simulation.cpp', 'slot_test.cpp')
