core_sources += files(
  'coordinator.cpp',
  'inline_pool.cpp',
  'process.cpp',
  'process_pool.cpp',
  'worker.cpp',
)
coordinator_main = files('coordinator_main.cpp')
