core_sources += files('executor.cpp', 'mask_writer.cpp', 'objects.cpp', 'padding.cpp', 'recipe.cpp')
