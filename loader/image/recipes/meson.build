core_sources += files('executor.cpp', 'mask_writer.cpp', 'objects.cpp', 'recipe.cpp')
