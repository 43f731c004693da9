core_sources += files('buckets.cpp', 'cursor.cpp', 'interleave.cpp', 'mixture.cpp', 'plan.cpp',
                      'sharding.cpp', 'state.cpp')
