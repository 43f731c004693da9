core_sources += files('executor.cpp', 'op.cpp', 'padding.cpp', 'pipeline.cpp', 'recipe.cpp')
core_sources += files(
  'center_crop.cpp',
  'normalize.cpp',
  'random_crop.cpp',
  'random_flip.cpp',
  'random_resized_crop.cpp',
  'resize.cpp',
)
