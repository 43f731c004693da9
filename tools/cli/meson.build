cli_sources = files(
  'bench.cpp',
  'json.cpp',
  'main.cpp',
  'paths.cpp',
  'photos.cpp',
  'scratch_folder.cpp',
  'setup.cpp',
  'terminal.cpp',
)

# In the Python package a script named `loaderd` starts it.
in_package = get_option('python')
product += executable(in_package ? 'loaderd-cli' : 'loaderd', cli_sources,
  dependencies: [api, dependency('CLI11'), dependency('fmt'), dependency('libjpeg'),
                 dependency('nlohmann_json'), dependency('spng')],
  override_options: ['optimization=1'],
  install_rpath: in_package ? '$ORIGIN' : get_option('prefix') / get_option('libdir'),
  install: true,
  install_dir: in_package ? library_folder : get_option('bindir'))
