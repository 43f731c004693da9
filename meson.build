project('loaderd',
  version: '0.2.0',
  license: 'Apache-2.0',
  license_files: 'LICENSE',
  meson_version: '>=1.4',
  # `none` lets a compiler that lacks the standard reach the message below.
  default_options: ['cpp_std=c++23,none', 'c_std=c23,none', 'buildtype=release', 'optimization=2',
                    'b_ndebug=if-release', 'warning_level=2'])

add_languages('c', 'cpp', native: false)
cpp = meson.get_compiler('cpp')
how_to_upgrade = '''
loaderd needs GCC 16, or Clang 22 with GCC 16's libstdc++.
Install g++-16 if your distribution has it, or else build it from https://gcc.gnu.org or take
conda-forge's gxx=16. Then put it first on the PATH, or name it: export CC=gcc-16 CXX=g++-16
See "Compilers" in docs/development.md.'''
oldest_compilers = {'gcc': '>=16', 'clang': '>=22'}
foreach compiler : [cpp, meson.get_compiler('c')]
  name = compiler.get_id()
  if name not in oldest_compilers or not compiler.version().version_compare(oldest_compilers[name])
    error('@0@ is @1@ @2@.'.format(compiler.cmd_array()[-1], name, compiler.version()),
          how_to_upgrade)
  endif
endforeach
if not cpp.compiles('#include <version>\nstatic_assert(_GLIBCXX_RELEASE >= 16);',
                    name: 'libstdc++ 16')
  error('The C++ library is too old. Clang takes another with --gcc-install-dir in CXXFLAGS.',
        how_to_upgrade)
endif
if not cpp.compiles('static_assert(__cplusplus >= 202302L);', name: 'C++23')
  error('This build folder has cpp_std=@0@, but loaderd is C++23.'.format(get_option('cpp_std')),
        'Delete the folder, and set it up again.')
endif

# Contraction would let the instruction set change a result's last bit.
add_project_arguments('-ffp-contract=off', '-Wno-missing-field-initializers', '-Wno-psabi',
                      language: 'cpp')

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all',
    '-fsanitize-coverage-allowlist=' + meson.project_source_root() / 'tests/fuzz/coverage.txt',
    language: 'cpp')
  add_project_link_arguments('-fsanitize=fuzzer-no-link', language: 'cpp')
endif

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
