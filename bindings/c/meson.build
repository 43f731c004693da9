abi_sources = files(
  'batch_api.cpp',
  'callback_dataset.cpp',
  'catalog.cpp',
  'cuda_delivery.cpp',
  'dataset_api.cpp',
  'guard.cpp',
  'hook_backend.cpp',
  'loader_api.cpp',
  'pipeline_api.cpp',
)

abi_include = include_directories('include')
libloaderd = shared_library('loaderd', abi_sources,
  include_directories: abi_include,
  dependencies: [core, dependency('dl')],
  # With libgcc's arithmetic inside, an older compiler's libgcc_s is enough to link against it.
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map', '-lgcc'],
  link_depends: 'exports.map',
  # A wheel cannot hold the symbolic link that a versioned library needs.
  kwargs: get_option('python') ? {} : {'soversion': 0},
  install: true,
  install_dir: library_folder)

product += executable('loaderd-coordinator', coordinator_main,
  link_with: libloaderd,
  install_rpath: '$ORIGIN',
  install: true,
  install_dir: library_folder)

if not get_option('python')
  install_headers('include/loaderd.h')
  import('pkgconfig').generate(
    name: 'loaderd',
    description: 'A deterministic multi-process data loader',
    # An older compiler would look for the library's own needs in its older libstdc++.
    libraries: ['-L${libdir}', '-lloaderd', '-Wl,-rpath,${libdir}', '-Wl,--allow-shlib-undefined'])
endif
