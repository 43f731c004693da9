project('loaderd', 'c', 'cpp',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'c_std=c99', 'buildtype=release', 'optimization=2',
                    'b_ndebug=if-release', 'warning_level=2'])

# Contraction would let the instruction set change a result's last bit.
add_project_arguments('-ffp-contract=off', '-Wno-missing-field-initializers', '-Wno-psabi',
                      language: 'cpp')

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all',
    '-fsanitize-coverage-allowlist=' + meson.project_source_root() / 'tests/fuzz/coverage.txt',
    language: 'cpp')
  add_project_link_arguments('-fsanitize=fuzzer-no-link', language: 'cpp')
endif

cpp = meson.get_compiler('cpp')
root_include = include_directories('.')

# Each folder appends what it compiles and what it links.
core_sources = []
core_dependencies = [dependency('threads')]
subdir('rng')
subdir('shm')
subdir('loader')
subdir('workers')
subdir('gpu')

core_library = static_library('core', core_sources,
  include_directories: root_include,
  dependencies: core_dependencies,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true)
# Linked whole because ops and sources register themselves and nothing names their symbols.
core = declare_dependency(link_whole: core_library, include_directories: root_include,
                          dependencies: core_dependencies)

if get_option('python')
  python = import('python').find_installation(pure: false)
  library_folder = python.get_install_dir() / 'loaderd'
else
  library_folder = get_option('libdir')
endif
# All that is installed, without the tests.
product = []
subdir('gpu/cuda')
subdir('bindings')
subdir('tools/cli')
alias_target('product', product)

subdir('tools/benchmark')

if get_option('tests')
  subdir('tests')
endif
