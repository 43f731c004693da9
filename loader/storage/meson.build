core_sources += files(
  'cache.cpp',
  'errors.cpp',
  'folder_walk.cpp',
  'local.cpp',
  'open_files.cpp',
  'storage.cpp',
)
