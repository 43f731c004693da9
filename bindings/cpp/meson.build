# What programs on the public interface depend on.
api = declare_dependency(link_with: libloaderd,
                         include_directories: [abi_include, include_directories('.')])
if not get_option('python')
  install_headers('loaderd.hpp')
endif
