# nvcc is called directly. Meson's own support for CUDA runs a program on the GPU while it
# configures, and does not find the static runtime of every toolkit.
cuda = get_option('cuda').disable_auto_if(get_option('fuzz') or get_option('b_sanitize') != 'none')
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: cuda)
has_cuda = nvcc.found()
if has_cuda
  # This fails before CUDA 12, and with a g++ that nvcc does not support.
  trial = run_command(nvcc, '-std=c++20', '-E', '-x', 'cu', '/dev/null', '-o',
                      meson.current_build_dir() / 'trial.ii', check: false)
  has_cuda = cuda.require(trial.returncode() == 0, error_message: trial.stderr()).allowed()
  if not has_cuda
    warning('The CUDA module is left out, because nvcc says:', trial.stderr())
  endif
endif
summary('CUDA module', has_cuda, bool_yn: true)
if not has_cuda
  subdir_done()
endif

ccache = find_program('ccache', required: false)
cuda_object = custom_target(input: 'module.cu', output: 'module.o', depfile: 'module.d',
  command: [
    ccache.found() ? ccache : [], nvcc, '-c', '@INPUT@', '-o', '@OUTPUT@', '-MD', '-MF', '@DEPFILE@',
    '-I@SOURCE_ROOT@', '-I@BUILD_ROOT@', '-std=c++20', '-O2', '--expt-relaxed-constexpr',
    '-Xcompiler=-fPIC,-fvisibility=hidden,-Wall',
    # Fused multiply-adds would change the last bit of resize weights.
    '--fmad=false',
    # One PTX for all, which keeps the build short. Code for 8.0 also runs on 8.6 and 8.9, and the
    # driver compiles the PTX for anything after 9.0.
    '-gencode=arch=compute_75,code=[sm_75,sm_80,sm_90,compute_75]',
  ])

# It has a static, hidden CUDA runtime, since the process may hold another, such as torch's.
product += custom_target(input: cuda_object, output: 'libloaderd-cuda.so',
  command: [nvcc, '-shared', '--no-device-link', '-cudart=static', '-Xlinker=--exclude-libs,ALL',
            '@INPUT@', '-o', '@OUTPUT@'],
  install: true,
  install_dir: library_folder,
  install_tag: 'runtime')
