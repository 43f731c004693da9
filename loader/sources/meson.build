subdir('lists')
subdir('shards')

core_sources += files(
  'class_folders.cpp',
  'file_source.cpp',
  'path_table.cpp',
  'segmentation_pairs.cpp',
)
