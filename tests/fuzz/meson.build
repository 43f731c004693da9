# Each entry builds `fuzz-NAME` from NAME_fuzz.cpp and the helpers listed. docs/jpeg.md shows a run.
fuzz_targets = {
  'clouds': [],
  'image': [],
  'jpeg': files('../loader/codecs/jpeg/encoder.cpp', '../loader/codecs/jpeg/support.cpp'),
  'lists': [],
  'shards': [],
}

foreach name, helpers : fuzz_targets
  executable('fuzz-' + name, name + '_fuzz.cpp', helpers,
    dependencies: core,
    link_args: '-fsanitize=fuzzer')
endforeach
