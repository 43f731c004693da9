nanobind_folder = run_command(python, '-c', 'import nanobind; print(nanobind.__path__[0])',
                              check: true).stdout().strip()
# As arguments, because Meson refuses an absolute include path in a virtual environment that lies
# inside the source tree.
nanobind_arguments = ['-DNDEBUG', '-fno-strict-aliasing']
foreach folder : ['include', 'src', 'ext/robin_map/include']
  nanobind_arguments += '-isystem' + nanobind_folder / folder
endforeach

product += python.extension_module('_native',
  'native/dataset.cpp',
  'native/hashing.cpp',
  'native/loader.cpp',
  'native/module.cpp',
  'native/nanobind_runtime.cpp',
  'native/pipeline.cpp',
  'native/seeding.cpp',
  'native/task.cpp',
  'native/tensor.cpp',
  cpp_args: nanobind_arguments,
  dependencies: [api, python.dependency()],
  install_rpath: '$ORIGIN',
  install: true,
  subdir: 'loaderd')

caches = ['__pycache__', '_pillow/__pycache__', 'torch/__pycache__']
foreach package : ['commands', 'epochs', 'frameworks', 'making', 'objects', 'orders', 'randomness',
                   'verifying']
  caches += 'torch/_@0@/__pycache__'.format(package)
endforeach
install_subdir('loaderd', install_dir: python.get_install_dir(), exclude_directories: caches)
