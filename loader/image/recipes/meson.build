core_sources += files('executor.cpp', 'mask_writer.cpp', 'padding.cpp', 'recipe.cpp')
