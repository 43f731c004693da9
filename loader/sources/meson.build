core_sources += files(
  'class_folders.cpp',
  'file.cpp',
  'folder_walk.cpp',
  'image_dataset.cpp',
  'image_files.cpp',
  'image_folder.cpp',
  'labelled_files.cpp',
  'path_table.cpp',
  'range.cpp',
  'segmentation.cpp',
  'segmentation_pairs.cpp',
  'text.cpp',
)
