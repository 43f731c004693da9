cuda = get_option('cuda').disable_auto_if(get_option('fuzz') or get_option('b_sanitize') != 'none')
has_cuda = add_languages('cuda', native: false, required: cuda)
if has_cuda
  has_cuda = cuda.require(meson.get_compiler('cuda').version().version_compare('>=12'),
                          error_message: 'the CUDA module needs nvcc 12 or later').allowed()
endif
if has_cuda
  cuda_runtime = dependency('cuda', modules: ['cudart'], static: true, required: cuda)
  has_cuda = cuda_runtime.found()
endif
summary('CUDA module', has_cuda, bool_yn: true)
if not has_cuda
  subdir_done()
endif

product += shared_module('loaderd-cuda', 'cuda_device.cpp', 'launch.cu',
  cuda_args: [
    '-std=c++20',
    '--expt-relaxed-constexpr',
    # Fused multiply-adds would change the last bit of resize weights.
    '--fmad=false',
    # One PTX for all, which keeps the build short. Code for 8.0 also runs on 8.6 and 8.9, and the
    # driver compiles the PTX for anything after 9.0.
    '-gencode=arch=compute_75,code=[sm_75,sm_80,sm_90,compute_75]',
  ],
  include_directories: root_include,
  dependencies: [cuda_runtime, dependency('dl'),
                 dependency('fmt').partial_dependency(compile_args: true)],
  gnu_symbol_visibility: 'inlineshidden',
  link_language: 'cpp',
  # The process may hold another CUDA runtime, such as torch's.
  link_args: '-Wl,--exclude-libs,ALL',
  install: true,
  install_dir: library_folder)
