subdir('coco')
subdir('lists')
subdir('shards')

core_sources += files(
  'array_file.cpp',
  'arrays.cpp',
  'class_folders.cpp',
  'file_source.cpp',
  'path_table.cpp',
  'segmentation_pairs.cpp',
)
