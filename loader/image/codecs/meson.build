subdir('jpeg')

core_sources += files(
  'bmp.cpp',
  'decoder.cpp',
  'exif.cpp',
  'file_format.cpp',
  'jpeg_codec.cpp',
  'libjpeg_codec.cpp',
  'mask_decoder.cpp',
  'png.cpp',
  'png_mending.cpp',
  'png_rows.cpp',
  'pnm.cpp',
  'raster.cpp',
  'raster_codecs.cpp',
  'raw.cpp',
  'samples.cpp',
  'tiff.cpp',
  'tiff_file.cpp',
  'webp.cpp',
)
core_dependencies += [
  dependency('libdeflate'),
  dependency('libtiff-4', version: '>=4.5'),
  dependency('libwebp'),
  dependency('libwebpdemux'),
  dependency('spng'),
]
