# Each entry builds `fuzz-NAME` from NAME_fuzz.cpp and the helpers listed. tools/fuzz runs them.
fuzz_targets = {
  'arrays': [],
  'clouds': [],
  'coco': [],
  'image': [],
  'jpeg': files('../loader/image/codecs/jpeg/encoder.cpp', '../loader/image/codecs/jpeg/support.cpp'),
  'lists': [],
  'shards': [],
}

fuzzers = []
foreach name, helpers : fuzz_targets
  # Declared in every build, so that clang-tidy knows their flags.
  fuzzers += executable('fuzz-' + name, name + '_fuzz.cpp', helpers,
    dependencies: core,
    link_args: '-fsanitize=fuzzer',
    build_by_default: get_option('fuzz'))
endforeach
alias_target('fuzzers', fuzzers)
