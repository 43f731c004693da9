core_sources += files(
  'affine.cpp',
  'affine_matrices.cpp',
  'blur.cpp',
  'byte_table.cpp',
  'color.cpp',
  'horizontal_pass.cpp',
  'hue.cpp',
  'image.cpp',
  'in_floats.cpp',
  'levels.cpp',
  'outlines.cpp',
  'plain.cpp',
  'side_taps.cpp',
  'simd.cpp',
  'tensor_edits.cpp',
  'tensor_format.cpp',
  'tensor_writer.cpp',
  'transpose.cpp',
  'vertical_pass.cpp',
  'warper.cpp',
)
# Changes no result, and lets the compiler vectorise the branches of the filters' curves.
core_dependencies += declare_dependency(compile_args: '-fno-trapping-math')
