subdir('c')
subdir('cpp')
if get_option('python')
  subdir('python')
endif
