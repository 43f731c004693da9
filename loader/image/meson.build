subdir('codecs')
subdir('ops')
subdir('pixels')
subdir('recipes')

core_sources += files('batch_transform.cpp', 'image_transform.cpp', 'mask_annotation.cpp',
                      'object_annotation.cpp', 'pipeline.cpp')
# The AVX3_DL target brings the byte permutes of Ice Lake and Zen 4.
core_dependencies += declare_dependency(dependencies: dependency('libhwy'),
                                        compile_args: '-DHWY_WANT_AVX3_DL')
