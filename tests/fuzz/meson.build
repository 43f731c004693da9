# Each entry builds `fuzz-NAME` from NAME_fuzz.cpp and the helpers listed. tools/fuzz runs them.
fuzz_targets = {
  'clouds': [],
  'image': [],
  'jpeg': files('../loader/codecs/jpeg/encoder.cpp', '../loader/codecs/jpeg/support.cpp'),
  'lists': [],
  'shards': [],
}

# Instrumented code compiles several times slower, so only the folders that read files get it.
fuzzed_folders = ['clouds', 'codecs', 'jpeg', 'lists', 'shards', 'sources']
unused_folders = ['mixtures', 'shm', 'workers']
fs = import('fs')
fuzzed_sources = []
other_sources = []
foreach source : core_sources
  folder = fs.name(fs.parent(source))
  if folder in fuzzed_folders
    fuzzed_sources += source
  elif folder not in unused_folders
    other_sources += source
  endif
endforeach

fuzzed_library = static_library('fuzzed', fuzzed_sources,
  include_directories: root_include,
  dependencies: core_dependencies)
other_library = static_library('other', other_sources,
  cpp_args: ['-fno-sanitize=all', '-O0', '-g0'],
  include_directories: root_include,
  dependencies: core_dependencies)

fuzzers = []
foreach name, helpers : fuzz_targets
  fuzzers += executable('fuzz-' + name, name + '_fuzz.cpp', helpers,
    include_directories: root_include,
    dependencies: core_dependencies,
    link_whole: fuzzed_library,
    link_with: other_library,
    link_args: '-fsanitize=fuzzer')
endforeach
alias_target('fuzzers', fuzzers)
