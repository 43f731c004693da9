core_sources += files('cursor.cpp', 'interleave.cpp', 'mixture.cpp', 'plan.cpp', 'sharding.cpp',
                      'state.cpp')
