core_sources += files(
  'batch.cpp',
  'digest_log.cpp',
  'failure.cpp',
  'native_backend.cpp',
  'options.cpp',
  'prefetcher.cpp',
  'rank_environment.cpp',
  'session.cpp',
  'shared_dataset.cpp',
  'statistics.cpp',
)
