core_sources += files(
  'bands.cpp',
  'block_assembler.cpp',
  'decompressor.cpp',
  'header.cpp',
  'huffman.cpp',
  'kernels.cpp',
  'markers.cpp',
  'planes.cpp',
  'scan.cpp',
  'token_reader.cpp',
)
core_dependencies += dependency('libjpeg')
