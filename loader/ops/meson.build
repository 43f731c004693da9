core_sources += files(
  'augment_space.cpp',
  'batch_transform.cpp',
  'executor.cpp',
  'mask_writer.cpp',
  'op.cpp',
  'op_builder.cpp',
  'padding.cpp',
  'pipeline.cpp',
  'recipe.cpp',
)

# The ops, which register themselves.
core_sources += files(
  'center_crop.cpp',
  'color_jitter.cpp',
  'mix_up_cut_mix.cpp',
  'normalize.cpp',
  'pad.cpp',
  'rand_augment.cpp',
  'random_apply.cpp',
  'random_choice.cpp',
  'random_crop.cpp',
  'random_erasing.cpp',
  'random_flip.cpp',
  'random_grayscale.cpp',
  'random_resized_crop.cpp',
  'random_shortest_size.cpp',
  'resize.cpp',
  'resize_with_pad.cpp',
  'trivial_augment_wide.cpp',
)
