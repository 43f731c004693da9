core_sources += files(
  'cloud_file.cpp',
  'moves.cpp',
  'point_transform.cpp',
  'voxelize.cpp',
)
core_dependencies += dependency('libhwy-contrib')
