core_sources += files(
  'file.cpp',
  'folder_walk.cpp',
  'image_dataset.cpp',
  'image_files.cpp',
  'image_folder.cpp',
  'path_table.cpp',
  'range.cpp',
  'segmentation.cpp',
  'segmentation_pairs.cpp',
)
