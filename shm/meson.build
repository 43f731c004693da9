shm_sources = files('descriptor.cpp', 'fork_watch.cpp', 'inheritance.cpp', 'memory.cpp',
                    'segment.cpp', 'wakeup.cpp')
cpp.has_header('boost/interprocess/mapped_region.hpp', required: true)
core_sources += shm_sources
