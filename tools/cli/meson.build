cli_sources = files(
  'bench.cpp',
  'blame.cpp',
  'check.cpp',
  'comparison.cpp',
  'diagnosis.cpp',
  'diff.cpp',
  'json.cpp',
  'log_reader.cpp',
  'main.cpp',
  'paths.cpp',
  'photos.cpp',
  'picture.cpp',
  'preview.cpp',
  'python_data.cpp',
  'scratch_folder.cpp',
  'settings.cpp',
  'setup.cpp',
  'terminal.cpp',
  'tiles.cpp',
  'values.cpp',
  'verify.cpp',
)

cpp.has_header('stb/stb_easy_font.h', required: true)

# In the Python package a script named `loaderd` starts it.
in_package = get_option('python')
product += executable(in_package ? 'loaderd-cli' : 'loaderd', cli_sources,
  dependencies: [api, dependency('CLI11'), dependency('libjpeg'), dependency('nlohmann_json'),
                 dependency('spng')],
  override_options: ['optimization=1'],
  install_rpath: in_package ? '$ORIGIN' : get_option('prefix') / get_option('libdir'),
  install: true,
  install_dir: in_package ? library_folder : get_option('bindir'))
