core_sources += files('cursor.cpp', 'plan.cpp', 'sharding.cpp', 'state.cpp')
