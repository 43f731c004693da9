core_sources += files(
  'decompressor.cpp',
  'header.cpp',
  'huffman.cpp',
  'jpeg.cpp',
  'libjpeg_codec.cpp',
  'markers.cpp',
  'planes.cpp',
)
core_dependencies += dependency('libjpeg')
