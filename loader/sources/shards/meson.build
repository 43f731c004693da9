core_sources += files(
  'finding.cpp',
  'format.cpp',
  'recordio.cpp',
  'shard_index.cpp',
  'shard_paths.cpp',
  'shard_reader.cpp',
  'shard_scan.cpp',
  'shard_series.cpp',
  'shard_source.cpp',
  'shared_work.cpp',
  'tar.cpp',
  'tf_example.cpp',
  'tfrecord.cpp',
  'unpack.cpp',
  'webdataset.cpp',
)
cpp.has_header('protozero/pbf_reader.hpp', required: true)
core_dependencies += [dependency('libarchive'), dependency('libisal'), dependency('zlib')]
