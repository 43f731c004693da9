# nvcc is called directly. Meson's own support for CUDA runs a program on the GPU while it
# configures, and does not find the static runtime of every toolkit.
cuda = get_option('cuda').disable_auto_if(get_option('fuzz') or get_option('b_sanitize') != 'none')
nvcc_program = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: cuda)
summary('CUDA module', nvcc_program.found(), bool_yn: true)
if not nvcc_program.found()
  subdir_done()
endif

# Each nvcc refuses host compilers that are newer than itself. Its own choice comes first, since
# that follows $NVCC_CCBIN.
host_choices = [[]]
foreach name : ['g++-15', 'g++-14', 'g++-13', 'g++-12', 'g++-11', '/usr/bin/g++']
  host = find_program(name, required: false)
  host_choices += host.found() ? [['-ccbin', host.full_path()]] : []
endforeach
nvcc = []
refusals = []
foreach choice : host_choices
  trial = run_command(nvcc_program, choice, '-std=c++20', '-E', '-x', 'cu', '/dev/null', '-o',
                      meson.current_build_dir() / 'trial.ii', check: false)
  if trial.returncode() == 0
    nvcc = [nvcc_program, choice]
    break
  endif
  refusals += trial.stderr().strip()
endforeach
if nvcc.length() == 0
  error('\n'.join([
    nvcc_program.full_path() + ' cannot build the CUDA module. It says:', refusals[0],
    'It must be version 12 or later. Do one of these:',
    '  - install a g++ that it accepts, such as g++-12, or name one in $NVCC_CCBIN',
    '  - put nvcc 13.5 or later, which accepts GCC 16, first on the PATH',
    '  - build without device="cuda": -Dcuda=disabled, or -Csetup-args=-Dcuda=disabled for pip']))
endif

# One PTX for all, which keeps the build short. Code for 8.0 also runs on 8.6 and 8.9, and the
# driver compiles the PTX for any GPU that is newer than these.
known_codes = run_command(nvcc_program, '--list-gpu-code', check: true).stdout().split()
codes = ['compute_75']
foreach code : ['sm_75', 'sm_80', 'sm_90', 'sm_100', 'sm_120']
  codes += code in known_codes ? code : []
endforeach

ccache = find_program('ccache', required: false)
cuda_object = custom_target(input: 'module.cu', output: 'module.o', depfile: 'module.d',
  command: [
    ccache.found() ? ccache : [], nvcc, '-c', '@INPUT@', '-o', '@OUTPUT@', '-MD', '-MF', '@DEPFILE@',
    '-I@SOURCE_ROOT@', '-I@BUILD_ROOT@', '-std=c++20', '-O2', '--expt-relaxed-constexpr',
    '-Xcompiler=-fPIC,-fvisibility=hidden,-Wall',
    # Fused multiply-adds would change the last bit of resize weights.
    '--fmad=false',
    '-gencode=arch=compute_75,code=[@0@]'.format(','.join(codes)),
  ])

# It has a static, hidden CUDA runtime, since the process may hold another, such as torch's.
product += custom_target(input: cuda_object, output: 'libloaderd-cuda.so',
  command: [nvcc, '-shared', '--no-device-link', '-cudart=static', '-Xlinker=--exclude-libs,ALL',
            '@INPUT@', '-o', '@OUTPUT@'],
  install: true,
  install_dir: library_folder,
  install_tag: 'runtime')
